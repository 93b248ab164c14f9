import { spawnSync } from 'node:child_process'
import { execFile } from 'node:child_process'
import { cpSync, readdirSync, rmSync, symlinkSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { promisify } from 'node:util'
import { expect, test } from 'vitest'
import { packageRoot } from '../../src/definitions/brand.ts'
import { cli, serve } from '../support/cli.ts'
import { call, turns } from '../support/model-server.ts'
import { createProject, customTool } from '../support/project.ts'

test("a custom tool's stray rejection or exception does not end the server", async () => {
  const careless = `async () => {
    Promise.reject(new Error('rejected later'))
    setImmediate(() => { throw new Error('thrown later') })
    return 'fine'
  }`
  const sandbox = await createProject({
    files: customTool('careless', careless),
    script: turns(call('careless'), ({ last }) => last),
  })
  const server = await serve(sandbox)
  expect((await server.task()).output).toBe('fine')
  await server.prints('stderr', /rejected later[^]*thrown later/)
  expect((await server.task()).output).toBe('fine')
})

test('import converts a Claude Code project into agents that run, and a second one changes nothing', async () => {
  const sandbox = await createProject({
    env: { KHABOT_TRUST: '', KHABOT_MODEL: 'any' },
    files: {
      'CLAUDE.md': 'Use tabs.',
      '.claude/agents/critic.md':
        '---\nname: critic\ndescription: Use when: reviewing\ntools: Read, Grep\n---\nBe harsh.',
    },
  })
  rmSync(sandbox.project.folder, { recursive: true })
  const place = { ...sandbox, env: { ...sandbox.env, OPENAI_BASE_URL: sandbox.model.url } }
  expect(await cli(place, 'import')).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('--yes'),
  })
  expect((await cli(place, 'import', '--dry-run')).stdout).toContain(
    'would create .khabot/agents/critic',
  )
  expect(readdirSync(sandbox.root)).not.toContain('.khabot')

  expect((await cli(place, 'import', '--yes')).code).toBe(0)
  expect(JSON.parse((await cli(place, 'import', '--yes', '--json')).stdout).created).toEqual([])
  expect((await cli(place, 'run', 'critic', 'Look.')).code).toBe(0)
  const [{ raw, body }] = sandbox.model.requests
  expect(raw).toMatch(/Use tabs\..*Be harsh\./)
  expect(body.tools!.map((tool: any) => tool.function.name)).toEqual([
    'read_file',
    'grep',
    'result_read',
  ])
})

test('with another config.json, the old brand shows nowhere', async () => {
  const sandbox = await createProject({ script: turns(call('bash', { command: 'ls' })) })
  const fork = join(sandbox.user, 'fork')
  for (const part of ['dist', 'agents.example', 'package.json'])
    cpSync(join(packageRoot, part), join(fork, part), { recursive: true })
  symlinkSync(join(packageRoot, 'node_modules'), join(fork, 'node_modules'))
  const brand = {
    product: 'Otter',
    command: 'otter',
    folder: '.otter',
    variablePrefix: 'OTTER',
    secretHeader: 'X-Otter-Key',
    hubUrl: null,
  }
  writeFileSync(join(fork, 'config.json'), JSON.stringify(brand))
  rmSync(sandbox.project.folder, { recursive: true })

  const shown: string[] = []
  async function otter(variables: object, ...args: string[]) {
    const env = { PATH: process.env.PATH, HOME: sandbox.user, ...variables }
    const run = promisify(execFile)(process.execPath, [join(fork, 'dist/bin/main.js'), ...args], {
      cwd: sandbox.root,
      env,
    })
    const { stdout, stderr } = await run.catch((failure) => failure)
    shown.push(stdout, stderr)
    return stdout + stderr
  }
  expect(await otter({}, '--help')).toContain('otter run')
  expect(await otter({}, 'init')).toContain('.otter/agents/assistant')
  expect(await otter({}, 'run', 'assistant', 'x')).toContain('OTTER_MODEL')
  const model = { OTTER_MODEL: 'any', OPENAI_BASE_URL: sandbox.model.url }
  expect(await otter(model, 'run', 'assistant', 'x')).toContain('otter approve')
  expect(sandbox.model.requests[0].raw).toContain('run by Otter')

  const written = spawnSync('grep', ['-ri', '-h', 'khabot', '.otter'], {
    cwd: sandbox.root,
    encoding: 'utf8',
  }).stdout
  const sources = spawnSync('grep', ['-rli', 'khabot', 'src'], {
    cwd: packageRoot,
    encoding: 'utf8',
  }).stdout
  const everything = [
    ...shown,
    sandbox.model.requests[0].raw,
    written,
    sources,
    ...readdirSync(sandbox.user),
  ].join('\n')
  expect(everything.replaceAll(sandbox.user, '').match(/.*khabot.*|^src.*/gim)).toBeNull()
})
