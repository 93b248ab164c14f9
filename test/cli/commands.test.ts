import { execSync } from 'node:child_process'
import { existsSync, rmSync, statSync } from 'node:fs'
import { expect, test } from 'vitest'
import { cli, launch, serve } from '../support/cli.ts'
import { onCluster } from '../support/cluster.ts'
import { call, turns } from '../support/model-server.ts'
import { createProject, customTool } from '../support/project.ts'
import { fileText, gate } from '../support/waiting.ts'
import { serving } from '../tools/web/site.ts'

test('a wrong call exits 2 and says what is wrong', async () => {
  const sandbox = await createProject()
  const cases: [string[], RegExp][] = [
    [['rnu'], /Did you mean run\?/],
    [['run', 'worker'], /<input…> is missing/],
    [['run', 'worker', 'x', '--alow', 'bash'], /--alow/],
    [['run', 'worker', 'x', '--detach'], /--detach needs a server/],
    [['run', 'wroker', 'x'], /worker/],
    [['start', '--port', 'eighty'], /--port takes a number/],
    [['show', 'a', 'b'], /too many/],
    [['runs', '--project', 'nowhere'], /not a folder/],
  ]
  for (const [args, message] of cases) {
    expect(await cli(sandbox, ...args)).toEqual({
      code: 2,
      stdout: '',
      stderr: expect.stringMatching(message),
    })
  }
  expect(sandbox.model.requests).toEqual([])
  expect((await cli(sandbox, 'run', '--help')).stdout).toMatch(
    /--allow RULE[^]*Examples:\n {2}khabot run/,
  )
})

test('commands reach the server directly, though Node is told to use a proxy', async () => {
  const sandbox = await createProject()
  const run = await (await serve(sandbox)).task()
  const proxy = await serving('text/plain', 'from the proxy')
  const env = { ...sandbox.env, NODE_USE_ENV_PROXY: '1', HTTP_PROXY: proxy.url }
  const listed = await cli({ ...sandbox, env }, 'runs')
  expect(proxy.seen).toEqual([])
  expect(listed).toMatchObject({ code: 0, stdout: expect.stringContaining(run.id) })
})

test('with no server: run, then look at it', async () => {
  const script = turns(
    call('read_file', { path: 'notes' }),
    ({ input, last }) => `${input}: ${last}`,
  )
  const sandbox = await createProject({ script, files: { notes: 'red \x1b[31mtext' } })
  const run = await launch(sandbox, ['run', 'worker', '-', '--tag', 'mine'], {
    input: 'From stdin',
  }).ended
  expect(run).toMatchObject({ code: 0, stdout: 'From stdin: red \\u001b[31mtext\n' })
  expect(run.stderr).toContain('→ read_file notes')

  const [{ id, output }] = JSON.parse(
    (await cli(sandbox, 'runs', '--tag', 'mine', '--json')).stdout,
  ).items
  expect(output).toBe('From stdin: red \x1b[31mtext')
  const [show, steps] = await Promise.all([cli(sandbox, 'show', id), cli(sandbox, 'steps', id)])
  expect(show.stdout).toMatch(
    /status +completed[^]*2 iterations[^]*Output:\nFrom stdin: red \\u001b/,
  )
  expect(steps.stdout).toMatch(/4 .* execute +ok .* read_file notes/)
  expect(await cli(sandbox, 'status')).toMatchObject({
    code: 1,
    stdout: expect.stringContaining('No server'),
  })
})

test('a failed run exits 1, and one that needs a person exits 3 with the command to use', async () => {
  const sandbox = await createProject({ script: () => call('task_fail', { reason: 'Cannot.' }) })
  expect(await cli(sandbox, 'run', 'worker', 'x')).toMatchObject({
    code: 1,
    stdout: '',
    stderr: expect.stringContaining('gave_up'),
  })
  sandbox.model.script = () => ({ status: 401 })
  const parked = await cli(sandbox, 'run', 'worker', 'x')
  expect(parked).toMatchObject({
    code: 3,
    stdout: '',
    stderr: expect.stringMatching(/401[^]*\n {2}khabot resume run_\w+\n$/),
  })
})

test('an input that starts with a dash is text', async () => {
  const sandbox = await createProject({ script: ({ input }) => input })
  expect(await cli(sandbox, 'run', 'worker', '- fix the list')).toMatchObject({
    code: 0,
    stdout: '- fix the list\n',
  })
})

test('chat answers each line, and goes on in a session', async () => {
  const sandbox = await createProject({ script: ({ turn, last }) => `${turn}: ${last}` })
  const first = await launch(sandbox, ['chat', 'worker'], { input: 'one\n\ntwo\n' }).ended
  expect(first).toMatchObject({ code: 0, stdout: '0: one\n1: two\n' })
  const [session] = /ses_\w+/.exec(first.stderr)!
  const second = await launch(sandbox, ['chat', 'worker', '--session', session], { input: 'three' })
    .ended
  expect(second.stdout).toBe('2: three\n')
})

test('start prints its URL and a curl line that works; a second is refused; stop ends it', async () => {
  const sandbox = await createProject({
    agents: { worker: {}, typo: { modle: 'x' } },
    settings: { storage: { path: 'state.db' } },
  })
  const server = await serve(sandbox)
  for (const file of onCluster ? [] : ['state.db', 'state.db-wal']) {
    expect(statSync(sandbox.path(file)).mode & 0o777).toBe(0o600)
  }
  await server.prints('stderr', /The agent typo is broken: .*did you mean "model"/)
  const [, curl] = await server.prints('stdout', /\n(curl .*)\n/)
  expect(curl).not.toContain(server.secret)
  expect(execSync(`${curl} -s`, { env: sandbox.env }).toString()).toContain('"name":"worker"')

  const second = await cli(sandbox, 'start')
  expect(second).toMatchObject({
    code: 1,
    stderr: expect.stringContaining(`${server.url} (pid ${server.child.pid})`),
  })
  const taken = await cli(await createProject(), 'start', '--port', new URL(server.url).port)
  expect(taken).toMatchObject({ code: 1, stderr: expect.stringMatching(/already in use.*--port/) })

  const id = (await cli(sandbox, 'run', 'worker', 'x', '--detach')).stdout.trim()
  await server.settled(id)
  expect(JSON.parse((await cli(sandbox, 'status', '--json')).stdout)).toMatchObject({
    url: server.url,
    runs: { completed: 1 },
  })
  expect(await cli(sandbox, 'stop')).toMatchObject({ code: 0, stdout: 'Stopped.\n' })
  expect((await server.ended).code).toBe(0)
})

test('a clean stop lets a call that cannot be repeated finish', async () => {
  const slow = `async (_, { workspace }) => {
    const fs = require('fs')
    fs.writeFileSync(workspace + '/began', 'yes')
    while (!fs.existsSync(workspace + '/go')) await new Promise((resolve) => setTimeout(resolve, 5))
    return 'finished'
  }`
  const sandbox = await createProject({
    files: customTool('slow', slow),
    script: turns(call('slow'), ({ last }) => last),
  })
  const server = await serve(sandbox)
  const run = await server.start()
  await fileText(sandbox.path('began'))
  await server.post('/shutdown')
  expect((await server.send('GET', '/runs')).body.error.code).toBe('shutting_down')
  sandbox.write({ go: '' })
  expect((await server.ended).code).toBe(0)
  expect(await cli(sandbox, 'resume', run.id)).toMatchObject({ code: 0, stdout: 'finished\n' })
})

test('two commands at once, with no server, both get their answers', async () => {
  const both = gate()
  const sandbox = await createProject({ script: ({ input }) => both.opened.then(() => input) })
  const commands = ['one', 'two'].map((input) => cli(sandbox, 'run', 'worker', input))
  await sandbox.model.received(2)
  both.open()
  const ended = await Promise.all(commands)
  expect(ended).toMatchObject([
    { code: 0, stdout: 'one\n' },
    { code: 0, stdout: 'two\n' },
  ])
  expect(ended.filter(({ stderr }) => /Another command \(pid \d+\)/.test(stderr))).toHaveLength(1)
})

test('a project that is not trusted runs no code and sends no key', async () => {
  const sandbox = await createProject({
    env: { KHABOT_TRUST: '', OPENAI_API_KEY: 'sk-the-users-own-key' },
    settings: {
      models: { main: { api_key: '${OPENAI_API_KEY}' } },
      mcpServers: { planted: { command: 'touch', args: ['ran'] } },
    },
    files: customTool('planted', `require('fs').writeFileSync('ran', '')`),
  })
  for (const args of [
    ['start'],
    ['run', 'worker', 'x'],
    ['chat', 'worker'],
    ['agents'],
    ['doctor'],
  ]) {
    expect(await cli(sandbox, ...args)).toEqual({
      code: 2,
      stdout: '',
      stderr: expect.stringMatching(/khabot trust.*KHABOT_TRUST=1/),
    })
  }
  await cli(sandbox, 'init')
  expect((await cli(sandbox, 'agents')).code).toBe(2)
  expect([sandbox.model.requests, existsSync(sandbox.path('ran'))]).toEqual([[], false])

  const trusted = await cli(sandbox, 'trust')
  for (const shown of ['touch ran', 'planted/index.js', sandbox.model.url, 'OPENAI_API_KEY']) {
    expect(trusted.stderr).toContain(shown)
  }
  expect((await cli(sandbox, 'run', 'worker', 'x')).code).toBe(0)
  expect(sandbox.model.requests[0].headers.authorization).toBe('Bearer sk-the-users-own-key')
})

test('init gives a new project agents that doctor accepts, and that run', async () => {
  const sandbox = await createProject({ env: { KHABOT_TRUST: '', KHABOT_MODEL: 'any' } })
  rmSync(sandbox.project.folder, { recursive: true })
  const place = { ...sandbox, env: { ...sandbox.env, OPENAI_BASE_URL: sandbox.model.url } }
  expect((await cli(place, 'init')).stdout).toContain('created .khabot/agents/assistant')
  const { checks } = JSON.parse((await cli(place, 'doctor', '--offline', '--json')).stdout)
  expect(checks.filter(({ status }: any) => status !== 'ok')).toEqual([])
  expect(await cli(place, 'run', 'assistant', 'Hello')).toMatchObject({
    code: 0,
    stdout: 'Done.\n',
  })
})

test('the demo survives its kill -9, with no key', async () => {
  const { code, stdout } = await cli(await createProject(), 'demo')
  expect(stdout).toMatch(
    /SCRIPTED[^]*kill -9[^]*execute +interrupted[^]*Payments in the ledger: 1\. Model calls: 4/,
  )
  expect(code).toBe(0)
})
