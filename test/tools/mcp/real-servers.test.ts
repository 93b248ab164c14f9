// The reference servers are other people's code, so they run where there is no network.
import { spawnSync } from 'node:child_process'
import { createRequire } from 'node:module'
import { expect, test } from 'vitest'
import { world } from './world.ts'

const canIsolate = spawnSync('unshare', ['-rn', 'true']).status === 0

const require = createRequire(import.meta.url)
const EVERYTHING = require.resolve('@modelcontextprotocol/server-everything/dist/index.js')
const FILESYSTEM = require.resolve('@modelcontextprotocol/server-filesystem/dist/index.js')

function offline(...args: string[]) {
  return { command: 'unshare', args: ['-rn', process.execPath, ...args] }
}

test.runIf(canIsolate)('server-everything and server-filesystem work over stdio', async () => {
  const { list, box } = world()
  const { run, json, tool, problems } = await list({
    everything: offline(EVERYTHING, 'stdio'),
    files: offline(FILESYSTEM, '.'),
  })
  expect(problems.filter(({ error }) => !error.includes('MCP task'))).toEqual([])

  expect(await run('echo', { message: 'héllo' })).toEqual({ text: 'Echo: héllo' })
  expect((await run('get-tiny-image')).images).toMatchObject([{ contentType: 'image/png' }])
  expect(await json('get-structured-content', { location: 'Chicago' })).toHaveProperty('humidity')
  expect((await run('get-resource-reference')).text).toContain('[Resource demo://')

  const [path, content] = [box.path('big.txt'), 'é line\n'.repeat(50_000)]
  await run('write_file', { path, content })
  expect(await run('read_text_file', { path })).toEqual({ text: content })
  expect(await run('read_text_file', { path: box.path('none') })).toMatchObject({ failed: true })
  expect([tool('write_file').replay, tool('read_text_file').replay]).toEqual(['once', 'repeat'])
})
