import { linkSync, symlinkSync } from 'node:fs'
import { createServer, type AddressInfo } from 'node:net'
import { join } from 'node:path'
import { describe, expect, test } from 'vitest'
import { startApp, type App } from '../support/app.ts'
import { FakeClock } from '../support/clock.ts'
import { onCluster } from '../support/cluster.ts'
import { call, calls, turns } from '../support/model-server.ts'
import { customTool } from '../support/project.ts'
import { eventually, fileText, gate, isRunning, never } from '../support/waiting.ts'

const bashAllowed = { permissions: { allow: ['bash'] } }

describe('a failing model', () => {
  const waitOf = async (app: App, run: { id: string }, attempts: number) =>
    (await app.until(run, ({ waiting }) => waiting?.detail.attempts === attempts)).waiting!

  async function closedPort() {
    const server = createServer().listen(0, '127.0.0.1')
    await new Promise((resolve) => server.on('listening', resolve))
    const { port } = server.address() as AddressInfo
    await new Promise((resolve) => server.close(resolve))
    return `http://127.0.0.1:${port}/v1`
  }

  test('429, 500 and a refused connection back off across restarts, park, and resume', async () => {
    const clock = new FakeClock()
    const retry = { maxAttempts: 3 }
    const app = await startApp({
      clock,
      settings: { ...bashAllowed, retry },
      script: turns(call('bash', { command: 'echo ran >> log' }), {
        status: 429,
        headers: { 'retry-after': '90' },
      }),
    })
    const run = await app.start()
    const first = await waitOf(app, run, 1)
    expect(first).toMatchObject({
      reason: 'backoff',
      until: new Date(clock.now() + 90_000).toISOString(),
    })

    app.model.script = () => ({ status: 500, body: 'upstream down' })
    await app.crash(() => clock.advance(89_999))
    expect((await app.get(`/runs/${run.id}`)).waiting).toEqual(first)
    expect(app.model.requests).toHaveLength(2)
    clock.advance(1)
    const second = await waitOf(app, run, 2)
    expect(second.detail.error).toMatch(/500.*upstream down/)
    expect(Date.parse(second.until!) - clock.now()).toBeGreaterThanOrEqual(1500)
    expect(Date.parse(second.until!) - clock.now()).toBeLessThanOrEqual(2000)

    app.configure({ ...bashAllowed, retry, models: { main: { base_url: await closedPort() } } })
    await app.restart(() => clock.advance(2000))
    const parked = await app.settled(run)
    expect(parked.waiting).toMatchObject({
      reason: 'retries_exhausted',
      detail: { error: expect.stringContaining('ECONNREFUSED') },
    })

    app.configure({ ...bashAllowed, retry })
    app.model.script = () => 'Back again.'
    await app.act(run, 'resume')
    expect(await app.settled(run)).toMatchObject({
      status: 'completed',
      output: 'Back again.',
      iterations: 2,
    })
    expect(app.read('log')).toBe('ran\n')
    const attempts = (await app.steps(run)).filter(({ name }) => name === 'call-model')
    expect(attempts.map(({ attempt, outcome }) => `${attempt} ${outcome}`)).toEqual([
      '1 ok',
      '1 failed',
      '2 failed',
      '3 failed',
      '1 ok',
    ])
  })

  test('after a passing fault a parked run tries again by itself in five minutes', async () => {
    const clock = new FakeClock()
    const app = await startApp({
      clock,
      settings: { retry: { maxAttempts: 1 } },
      script: () => ({ status: 503 }),
    })
    const run = await app.task()
    expect(run.waiting?.until).toBe(new Date(clock.now() + 300_000).toISOString())
    app.model.script = () => 'Recovered.'
    clock.advance(300_000)
    expect((await app.until(run, ({ endedAt }) => endedAt)).output).toBe('Recovered.')
  })

  test('a rejected key parks at once, and resume reads the settings afresh', async () => {
    const app = await startApp({
      settings: { models: { main: { api_key: 'old' } } },
      script: ({ headers }) => (headers.authorization === 'Bearer new' ? 'In.' : { status: 401 }),
    })
    const run = await app.task()
    expect(run.waiting).toMatchObject({ reason: 'retries_exhausted', until: null })
    expect(app.model.requests).toHaveLength(1)
    app.configure({ models: { main: { api_key: 'new' } } })
    await app.act(run, 'resume')
    expect((await app.settled(run)).output).toBe('In.')
  })

  test('onExhausted: fail fails the run', async () => {
    const retry = { maxAttempts: 2, initialDelayMs: 0, onExhausted: 'fail' }
    const app = await startApp({ settings: { retry }, script: () => ({ status: 502 }) })
    expect((await app.task()).error?.code).toBe('retries_exhausted')
    expect(app.model.requests).toHaveLength(2)
  })

  test('a chat message resumes exhausted retries', async () => {
    const app = await startApp({ script: () => ({ status: 401 }) })
    const first = await app.chat('Hello')
    app.model.script = ({ last }) => last
    const second = await app.chat('Are you there?', { sessionId: first.sessionId })
    expect(second.output).toBe('Hello\n\nAre you there?')
    expect((await app.settled(first)).output).toBe(second.output)
  })
})

describe('limits', () => {
  test('maxIterations fails the run after that many model calls', async () => {
    const app = await startApp({ script: () => call('list_dir', { path: '.' }) })
    const run = await app.task('Go.', { maxIterations: 3 })
    expect(run).toMatchObject({
      status: 'failed',
      iterations: 3,
      error: { code: 'max_iterations' },
    })
    expect(app.model.requests).toHaveLength(3)
  })

  test('maxDurationSeconds counts active time only, and ends a command under way', async () => {
    const clock = new FakeClock()
    const script = turns(
      call('sleep', { seconds: 3600 }),
      call('bash', { command: 'echo $$ > pid; sleep 600' }),
    )
    const app = await startApp({ clock, script, settings: bashAllowed })
    const run = await app.start('Go.', { maxDurationSeconds: 60 })
    await app.waiting(run, 'sleep')
    clock.advance(3_600_000)
    const pid = await fileText(app.path('pid'))
    clock.advance(60_000)
    expect((await app.settled(run)).error?.code).toBe('max_duration')
    expect(isRunning(pid)).toBe(false)
  })

  test('task_fail fails the run as gave_up, and later calls do not run', async () => {
    const script = () =>
      calls(['task_fail', { reason: 'No access.' }], ['write_file', { path: 'f', content: '' }])
    const app = await startApp({ script })
    const run = await app.task()
    expect(run).toMatchObject({
      status: 'failed',
      output: null,
      error: { code: 'gave_up', message: 'No access.' },
    })
    expect(() => app.read('f')).toThrow('ENOENT')
  })

  test('an empty or cut-off reply never completes a task', async () => {
    const app = await startApp({
      script: turns('', { text: 'Half an ans', finish: 'length' }, 'All of it.'),
    })
    expect((await app.task()).output).toBe('All of it.')
    app.model.script = () => ''
    expect((await app.task()).error?.code).toBe('no_answer')
  })
})

test('higher priority starts first, and a chat turn never queues behind tasks', async ({
  skip,
}) => {
  skip(onCluster, 'Temporal orders only what it has queued: see engine/cluster/temporal.test.ts')
  const first = gate<string>()
  const app = await startApp({
    settings: { concurrency: 1 },
    script: ({ input }) => (input === 'first' ? first.opened : 'ok'),
  })
  const runs = [await app.start('first'), await app.start('low', { priority: -1 })]
  runs.push(await app.start('usual'), await app.start('high', { priority: 5 }))
  expect((await app.chat('chat')).status).toBe('completed')
  first.open('ok')
  await Promise.all(runs.map(app.settled))
  expect(app.model.requests.map(({ input }) => input)).toEqual([
    'first',
    'chat',
    'high',
    'usual',
    'low',
  ])
})

describe('tool calls', () => {
  test('a bad call becomes a result that says what to do', async () => {
    const script = turns(
      calls(
        ['read_fiel', { path: 'f' }],
        ['read_file', '{"path": '],
        ['read_file', { paht: 'f' }],
        ['read_file', { path: 'none' }],
        ['read_file', { path: 'f', limit: null }],
      ),
      'Done.',
    )
    const app = await startApp({ script, files: { f: 'text' } })
    await app.task()
    expect(app.model.requests[1].results).toEqual([
      expect.stringMatching(/no tool named "read_fiel".*read_file/),
      expect.stringContaining('not valid JSON'),
      expect.stringMatching(/Invalid arguments.*path/),
      expect.stringMatching(/Error:.*none/),
      'text',
    ])
  })

  test('adjacent reads run together, and everything else in order', async () => {
    const meet = `async () => {
      const g = (globalThis.meeting ??= { count: 0 })
      g.all ??= new Promise((resolve) => (g.open = resolve))
      if (++g.count === 2) g.open()
      await g.all
      return 'met'
    }`
    const script = turns(
      calls(
        ['meet', {}],
        ['meet', {}],
        ['write_file', { path: 'f', content: 'new' }],
        ['read_file', { path: 'f' }],
      ),
      'Done.',
    )
    const app = await startApp({
      script,
      files: { f: 'old', ...customTool('meet', meet, { replay: 'repeat' }) },
    })
    await app.task()
    expect(app.model.requests[1].results).toEqual(['met', 'met', expect.any(String), 'new'])
  })

  test("the database's files are refused by path, symlink and hard link, whatever the rules", async ({
    skip,
  }) => {
    skip(onCluster, 'a node has no such files')
    const app = await startApp({
      settings: { permissions: { allow: ['read_file', 'write_file'] } },
    })
    const database = join(app.project.instance, 'data.db')
    symlinkSync(database, app.path('soft'))
    linkSync(`${database}-wal`, app.path('hard'))
    app.model.script = turns(
      calls(
        ...[database, 'soft', 'hard'].map((path): [string, object] => ['read_file', { path }]),
        ['write_file', { path: 'hard', content: '' }],
        ['grep', { pattern: 'CREATE TABLE' }],
      ),
      'Done.',
    )
    await app.task()
    const results = app.model.requests[1].results
    expect(results.slice(0, 4)).toEqual(
      Array(4).fill(expect.stringContaining('no tool may read or write')),
    )
    expect(results[4]).not.toMatch(/hard|soft/)
  })

  test('a run keeps its definition, and the next one sees an edit', async () => {
    const answer = gate<any>()
    const app = await startApp({ script: turns(() => answer.opened, 'Done.') })
    const run = await app.start()
    await app.model.received(1)
    app.write({ '.khabot/agents/worker/AGENT.md': 'Edited instructions.' })
    await app.crash(() => answer.open(call('list_dir', { path: '.' })))
    await app.settled(run)
    expect(app.model.requests.at(-1)!.raw).toContain('You are the worker.')
    await app.task()
    expect(app.model.requests.at(-1)!.raw).toContain('Edited instructions.')
  })

  test('settings that break under a run hold it, and it goes on once they are mended', async () => {
    const clock = new FakeClock()
    const answer = gate<any>()
    const app = await startApp({ clock, script: turns(() => answer.opened, 'Done.') })
    const run = await app.start()
    await app.model.received(1)
    app.write({ '.khabot/settings.json': '{ "permissions": ' })
    answer.open(call('write_file', { path: 'f', content: 'x' }))
    expect((await app.settled(run)).waiting?.detail.error).toContain('settings.json')
    expect(() => app.read('f')).toThrow('ENOENT')
    app.configure({})
    clock.advance(30_000)
    expect((await app.until(run, ({ endedAt }) => endedAt)).status).toBe('completed')
    expect(app.model.requests).toHaveLength(2)
  })
})

describe('one session', () => {
  /** Answers with all that the user has said, and notes any overlap of two calls. */
  function echoing() {
    const seen = { overlaps: 0, open: 0 }
    const script = async ({ messages }: any) => {
      seen.overlaps += seen.open++
      await new Promise(setImmediate)
      seen.open--
      const said = messages.filter(({ role }: any) => role === 'user')
      return said.map(({ content }: any) => content.replaceAll('\n', '')).join('')
    }
    return { seen, script }
  }

  test('messages sent at once never make two model calls at once, and each is answered', async () => {
    const { seen, script } = echoing()
    const app = await startApp({ script })
    const { sessionId } = await app.chat('<hello>')
    const names = ['<a>', '<b>', '<c>', '<d>', '<e>']
    const runs = await Promise.all(
      names.map((name, at) => app.chat(name, { sessionId, followup: at % 2 === 0 })),
    )
    for (const [at, run] of runs.entries()) expect(run.output).toContain(names[at])
    expect(seen.overlaps).toBe(0)
    expect((await app.messages({ sessionId })).filter(({ role }) => role === 'user')).toHaveLength(
      6,
    )
  })

  test('a message sent just as the session recovers is answered too', async () => {
    const { seen, script } = echoing()
    const app = await startApp({ script: never })
    const first = await app.say('<first>')
    await app.model.received(1)
    void app.crash(() => (app.model.script = script))
    const second = await app.chat('<second>', { sessionId: first.sessionId })
    expect(second.output).toBe('<first><second>')
    expect((await app.settled(first)).output).toMatch(/^<first>/)
    expect(seen.overlaps).toBe(0)
  })

  test('a cancel ends the command with its grandchildren, and the next turn is accepted', async () => {
    const command = `echo started; bash -c 'sleep 600 & echo $! > pid; wait' & wait`
    const script = turns(
      calls(['bash', { command }], ['bash', { command: 'touch late' }]),
      'unused',
      'Next.',
    )
    const app = await startApp({ script, settings: bashAllowed })
    const run = await app.say('Go.')
    const pid = await fileText(app.path('pid'))
    expect((await app.act(run, 'cancel')).status).toBe('cancelled')
    await eventually(() => !isRunning(pid))

    expect((await app.chat('And now?', { sessionId: run.sessionId })).output).toBe('Next.')
    expect(app.model.requests[1].results).toEqual([
      expect.stringMatching(/cancelled[^]*started/),
      expect.stringMatching(/^Not run/),
    ])
    expect(app.model.requests[1].messages.at(-1)).toEqual({ role: 'user', content: 'And now?' })
    expect(() => app.read('late')).toThrow('ENOENT')
  })

  test('a cancel aborts the model call, and a run that has ended cannot be cancelled or resumed', async () => {
    const app = await startApp({ script: never })
    const run = await app.start()
    await app.model.received(1)
    await app.act(run, 'cancel')
    await app.model.requests[0].closed
    expect((await app.act(run, 'cancel')).status).toBe('cancelled')

    app.model.script = () => 'Done.'
    const { id } = await app.task()
    for (const action of ['cancel', 'resume']) {
      expect(await app.send('POST', `/runs/${id}/${action}`)).toMatchObject({
        status: 409,
        body: { error: { code: 'run_ended' } },
      })
    }
  })
})

test('a step interrupted three times in a row parks, clean stops do not count, and resume goes on', async () => {
  const app = await startApp({ script: never })
  const run = await app.start()
  for (const [at, end] of [app.crash, app.restart, app.crash, app.restart, app.crash].entries()) {
    await app.model.received(at + 1)
    await end()
  }
  expect((await app.settled(run)).waiting).toMatchObject({
    reason: 'crash_loop',
    detail: { step: 'call-model' },
  })
  app.model.script = () => 'Done.'
  await app.act(run, 'resume')
  expect((await app.settled(run)).status).toBe('completed')
})
