import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { mkdirSync, readdirSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, onTestFinished, test } from 'vitest'
import { identify } from '../../../src/tools/bash/processes.ts'
import { world } from './world.ts'

const BUILT = new URL('../../../dist/tools/mcp/servers.js', import.meta.url)
const patiently = { timeout: 30_000 }

test('100 uses share one process, and close ends it with all that it started', async () => {
  const { list, scripted, servers, living, started, folder } = world()
  const entries = { s: scripted({ HELPER: 'detached', STUBBORN: '1' }) }
  await Promise.all(Array.from({ length: 100 }, async () => (await list(entries)).run('act')))
  expect(living()).toHaveLength(2)
  await servers.close()
  expect([started().length, living(), readdirSync(folder)]).toEqual([2, [], []])
})

test('a server that dies takes its helpers with it', async () => {
  const { list, scripted, living } = world()
  await (await list({ s: scripted({ HELPER: 'plain' }) })).run('act', { die: true })
  await expect.poll(living, patiently).toEqual([])
})

test('reap ends what a killed process left, and nothing of a living one', async () => {
  const { scripted, servers, living, project, folder } = world()
  const entries = {
    stays: scripted({ HELPER: 'detached', STUBBORN: '1' }),
    leaves: scripted({ HELPER: 'plain' }),
  }
  const script = `
    const { McpServers } = await import('${BUILT.href}')
    const [options, entries] = ${JSON.stringify([{ project, folder, waitSeconds: 50 }, entries])}
    const servers = new McpServers({ ...options, environment: () => process.env, log() {} })
    await servers.tools(entries, [], new AbortController().signal)
    console.log('ready')`
  const host = spawn(process.execPath, ['--input-type=module', '-e', script], {
    stdio: [0, 'pipe', 2],
  })
  onTestFinished(() => void host.kill('SIGKILL'))
  await once(host.stdout ?? host, 'data')
  await servers.reap()
  expect(living()).toHaveLength(4)

  host.kill('SIGKILL')
  await once(host, 'exit')
  await expect.poll(living, patiently).toHaveLength(2)
  await servers.reap()
  expect([living(), readdirSync(folder)]).toEqual([[], []])
})

test('reap spares a process that only has the pid of a server', async () => {
  const { servers, folder } = world()
  const bystander = spawn('sleep', ['600'], { detached: true })
  onTestFinished(() => void bystander.kill())
  const identity = identify(bystander.pid ?? 0)
  mkdirSync(folder)
  const server = { ...identity, start: 'earlier' }
  writeFileSync(join(folder, `${bystander.pid}.json`), JSON.stringify({ server }))
  writeFileSync(join(folder, '0.json'), '')
  await servers.reap()
  expect([identify(bystander.pid ?? 0), readdirSync(folder)]).toEqual([identity, []])
})
