import { statSync } from 'node:fs'
import { request } from 'node:http'
import { describe, expect, test } from 'vitest'
import { startApp, type App } from '../support/app.ts'
import { call, turns } from '../support/model-server.ts'
import { gate, never } from '../support/waiting.ts'

/** `fetch` would not let us choose the Host. */
async function raw(app: App, path: string, headers: Record<string, string>, method = 'GET') {
  const { url } = (await app.server()).presence
  return new Promise<{ status?: number; headers: any }>((resolve) => {
    request(url + path, { method, headers }, (response) =>
      resolve({ status: response.resume().statusCode, headers: response.headers }),
    ).end()
  })
}

describe('who may call', () => {
  test('the secret is generated once, for the owner alone, and needed for all but /health', async () => {
    const app = await startApp()
    const { secretFile } = (await app.server()).presence
    const secret = app.read(`../.khabot/instances/${secretFile.split('/').slice(-2).join('/')}`)
    expect(secret).toMatch(/^[\w-]{43}$/)
    expect(statSync(secretFile).mode & 0o777).toBe(0o600)
    await app.restart()

    const statusWith = async (headers: Record<string, string>) =>
      (await raw(app, '/runs', headers)).status
    expect(await statusWith({})).toBe(401)
    expect(await statusWith({ 'x-khabot-secret': 'wrong' })).toBe(401)
    expect(await statusWith({ 'x-khabot-secret': secret })).toBe(200)
    expect(await statusWith({ authorization: `Bearer ${secret}` })).toBe(200)
    expect((await raw(app, '/health', {})).status).toBe(200)
    expect((await raw(app, '/no-such-route', {})).status).toBe(401)
  })

  test('a configured secret replaces the generated one', async () => {
    const app = await startApp({ env: { KHABOT_SECRET: 'from-the-environment' } })
    expect((await raw(app, '/runs', { 'x-khabot-secret': 'from-the-environment' })).status).toBe(
      200,
    )
  })

  test('a foreign Host or Origin is refused unless it is listed', async () => {
    const server = {
      port: 0,
      allowedHosts: ['agents.example'],
      allowedOrigins: ['https://ui.example'],
    }
    const app = await startApp({ settings: { server } })
    const statusWith = async (headers: Record<string, string>) =>
      (await raw(app, '/health', headers)).status
    expect(await statusWith({ host: 'rebound.example' })).toBe(403)
    expect(await statusWith({ host: 'localhost.rebound.example' })).toBe(403)
    expect(await statusWith({ host: 'agents.example:8443' })).toBe(200)
    expect(await statusWith({ origin: 'https://other.example' })).toBe(403)
    expect(await statusWith({ origin: 'null' })).toBe(403)
    expect(await statusWith({ origin: 'http://localhost:1' })).toBe(403)
    expect(await statusWith({ origin: (await app.server()).presence.url })).toBe(200)

    const preflight = await raw(app, '/runs', { origin: 'https://ui.example' }, 'OPTIONS')
    expect(preflight.status).toBe(204)
    expect(preflight.headers['access-control-allow-origin']).toBe('https://ui.example')
  })
})

test('each bad request gets a clear error, changes nothing, and the rest goes on working', async () => {
  const app = await startApp({
    agents: {
      worker: {},
      talker: { modes: { chat: {} } },
      broken: { modes: { task: { maxIteratons: 3 } } },
    },
  })
  const tasks = '/agents/worker/tasks'
  const cases: [string, string, unknown, number, string, RegExp][] = [
    ['POST', tasks, '{"input": ', 400, 'invalid_json', /not valid JSON/],
    ['POST', tasks, undefined, 400, 'invalid_request', /input|object/],
    ['POST', tasks, { input: ' ' }, 400, 'invalid_request', /input must not be empty/],
    ['POST', tasks, { input: 'x', priorty: 1 }, 400, 'invalid_request', /priority/],
    [
      'POST',
      tasks,
      { input: 'x', allow: ['Bash(ls)'] },
      400,
      'invalid_request',
      /allow\[0\].*bash/,
    ],
    ['POST', tasks, { input: 'x', workspace: 'nowhere' }, 400, 'invalid_request', /not a folder/],
    [
      'POST',
      tasks,
      `{"input":"x","outputSchema":${'['.repeat(200)}${']'.repeat(200)}}`,
      400,
      'invalid_request',
      /128/,
    ],
    ['POST', tasks, `[${'{},'.repeat(600_000)}"\\"["]`, 400, 'invalid_request', /1000000 values/],
    ['POST', `${tasks}?wait=soon`, { input: 'x' }, 400, 'invalid_request', /wait/],
    ['POST', tasks, { input: 'x'.repeat(33 * 2 ** 20) }, 413, 'body_too_large', /32 MB/],
    ['POST', '/agents/wroker/tasks', { input: 'x' }, 404, 'agent_not_found', /worker/],
    [
      'POST',
      '/agents/..%2F..%2Fagents%2Fworker/tasks',
      { input: 'x' },
      404,
      'agent_not_found',
      /./,
    ],
    ['POST', '/agents/talker/tasks', { input: 'x' }, 400, 'mode_disabled', /task mode/],
    [
      'POST',
      '/agents/broken/tasks',
      { input: 'x' },
      422,
      'invalid_definition',
      /agent\.json.*maxIterations/,
    ],
    [
      'POST',
      '/agents/worker/chat',
      { message: 'x', sessionId: 'ses_0' },
      404,
      'session_not_found',
      /ses_0/,
    ],
    ['GET', '/runs?limit=1001', undefined, 400, 'invalid_request', /limit/],
    ['GET', '/runs?status=done', undefined, 400, 'invalid_request', /status/],
    ['GET', '/runs/run_0', undefined, 404, 'run_not_found', /run_0/],
    ['GET', '/runs/%E0%A4%A', undefined, 400, 'invalid_request', /decode/],
    ['GET', '/jobs', undefined, 404, 'not_found', /\/jobs/],
    ['DELETE', '/runs', undefined, 405, 'method_not_allowed', /DELETE/],
  ]
  for (const [method, path, body, status, code, message] of cases) {
    const error = { code, message: expect.stringMatching(message) }
    expect({ path, ...(await app.send(method, path, body)) }).toEqual({
      path,
      status,
      body: { error },
    })
  }
  expect(await app.all('/runs')).toEqual([])
  expect(await app.all('/sessions')).toEqual([])

  const agents = await app.all('/agents')
  expect(agents.map(({ name, error }) => [name, error !== null])).toEqual([
    ['broken', true],
    ['explore', false],
    ['talker', false],
    ['worker', false],
  ])
  expect((await app.task()).status).toBe('completed')
})

test('without a model the server runs, says what is missing, and takes one without a restart', async () => {
  const app = await startApp()
  app.write({ '.khabot/settings.json': { server: { port: 0 } } })
  await app.restart()
  const { status, body } = await app.send('POST', '/agents/worker/tasks', { input: 'x' })
  expect([status, body.error.code]).toEqual([503, 'model_not_configured'])
  expect(body.error.message).toMatch(/OPENAI_BASE_URL.*KHABOT_MODEL/)
  expect(await app.get('/status')).toMatchObject({ model: null, problem: body.error.message })

  app.configure({})
  expect((await app.task()).status).toBe('completed')
  expect(await app.get('/status')).toMatchObject({
    model: 'large',
    runs: { completed: 1, failed: 0 },
  })
})

test('an idempotency key gives one run, at once, later and after a crash', async () => {
  const app = await startApp()
  const create = (body: object) =>
    app.send('POST', '/agents/worker/tasks', body, { 'idempotency-key': 'k' })
  const racing = await Promise.all([1, 2, 3, 4].map(() => create({ input: 'x', priority: 1 })))
  await app.crash()
  const later = await create({ priority: 1, input: 'x' })
  expect(new Set([...racing, later].map(({ body }) => body.id)).size).toBe(1)
  expect(await create({ input: 'y' })).toMatchObject({
    status: 409,
    body: { error: { code: 'idempotency_conflict' } },
  })
  expect(await app.all('/runs')).toHaveLength(1)
})

test('an acknowledged task and an acknowledged answer both survive a power cut', async () => {
  const app = await startApp({ powerCuts: true, script: never })
  const run = await app.start()
  await app.crash(() => (app.model.script = () => 'First answer.'), { power: true })
  expect((await app.settled(run)).output).toBe('First answer.')
  await app.crash(() => (app.model.script = () => 'Another answer.'), { power: true })
  expect(await app.get(`/runs/${run.id}`)).toMatchObject({
    status: 'completed',
    output: 'First answer.',
  })
})

describe('long-polling', () => {
  test('answers 200 once settled, and 202 if the wait ends first', async () => {
    const answer = gate<string>()
    const app = await startApp({ script: () => answer.opened })
    const early = await app.send('POST', '/agents/worker/tasks?wait=0.01', { input: 'x' })
    expect(early).toMatchObject({ status: 202, body: { settled: false, output: null } })

    const patient = app.send('POST', '/agents/worker/chat', { message: 'x' })
    await app.model.received(2)
    answer.open('Here.')
    expect(await patient).toMatchObject({
      status: 200,
      body: { status: 'completed', output: 'Here.' },
    })
  })

  test('hanging up cancels nothing', async () => {
    const answer = gate<string>()
    const app = await startApp({
      env: { KHABOT_SECRET: 'a-known-secret' },
      script: () => answer.opened,
    })
    const { url } = (await app.server()).presence
    const hangUp = new AbortController()
    const options = {
      method: 'POST',
      headers: { 'x-khabot-secret': 'a-known-secret' },
      signal: hangUp.signal,
    }
    const sent = fetch(`${url}/agents/worker/chat`, { ...options, body: '{"message":"x"}' })
    await app.model.received(1)
    hangUp.abort()
    await expect(sent).rejects.toThrow('aborted')
    const [run] = await app.all('/runs')
    answer.open('Still here.')
    expect((await app.settled(run)).output).toBe('Still here.')
  })
})

test('runs are listed newest first, filtered and paged, and /tasks has only tasks', async () => {
  const app = await startApp({ agents: { worker: {}, other: {} } })
  const a = await app.task('a', { tags: ['nightly', 'x'] })
  const b = await app.task('b', { agent: 'other' })
  const c = await app.chat('c')
  const d = await app.task('d', { tags: ['nightly'] })
  const inputs = async (path: string) => (await app.all(path)).map(({ input }) => input).join('')

  expect(await inputs('/runs')).toBe('dcba')
  expect(await inputs('/tasks')).toBe('dba')
  expect(await inputs('/runs?tag=nightly')).toBe('da')
  expect(await inputs('/runs?agent=other&status=completed')).toBe('b')
  expect(await inputs('/runs?mode=chat')).toBe('c')
  expect(await inputs('/tasks?mode=chat')).toBe('')
  expect(await inputs(`/runs?sessionId=${a.sessionId}`)).toBe('a')
  expect(await inputs('/runs?status=failed')).toBe('')
  expect(await app.get('/runs?limit=2')).toMatchObject({
    items: [{ id: d.id }, { id: c.id }],
    nextCursor: c.id,
  })
  expect(await app.get(`/runs?limit=2&cursor=${c.id}`)).toMatchObject({
    items: [{ id: b.id }, { id: a.id }],
    nextCursor: null,
  })
  expect((await app.send('GET', `/tasks/${c.id}`)).status).toBe(404)
  expect(await app.get(`/tasks/${a.id}`)).toEqual(a)
})

test('a run shows its usage, and its steps in order', async () => {
  const usage = {
    prompt_tokens: 100,
    completion_tokens: 7,
    prompt_tokens_details: { cached_tokens: 60 },
  }
  const app = await startApp({
    script: turns({ ...call('list_dir', { path: '.' }), usage }, { text: 'Done.', usage }),
  })
  const run = await app.task()
  expect(run).toMatchObject({
    iterations: 2,
    tokenUsage: { input: 200, output: 14, cache: 120, cost: null },
  })
  const steps = await app.steps(run)
  expect(steps.map(({ name }) => name).join(' ')).toBe(
    'assemble call-model authorize execute join mask assemble call-model close',
  )
  expect(await app.get(`/runs/${run.id}/steps/4`)).toEqual({
    ...steps[3],
    seq: 4,
    attempt: 1,
    outcome: 'ok',
  })
  expect((await app.send('GET', `/runs/${run.id}/steps/10`)).status).toBe(404)
})

test('a session can be read, and deleted with all that it holds once it is idle', async () => {
  const answer = gate<string>()
  const app = await startApp({ script: () => answer.opened })
  const run = await app.start('nul \0 and 🙂')
  const path = `/sessions/${run.sessionId}`
  expect(await app.send('DELETE', path)).toMatchObject({
    status: 409,
    body: { error: { code: 'session_busy' } },
  })
  answer.open('Fine.')
  await app.settled(run)
  expect(await app.get(path)).toMatchObject({
    agent: 'worker',
    mode: 'task',
    workspace: app.root,
    activeRunId: null,
  })
  expect(await app.messages(run)).toMatchObject([
    { role: 'user', content: 'nul \0 and 🙂' },
    { role: 'assistant', content: 'Fine.' },
  ])

  expect((await app.send('DELETE', path)).status).toBe(200)
  expect((await app.send('GET', `/runs/${run.id}`)).status).toBe(404)
  for (const table of [
    'runs',
    'steps',
    'entries',
    'events',
    'inputs',
    'documents',
    'idempotency_keys',
  ]) {
    expect({ [table]: await app.db().read((sql) => sql.all(`SELECT * FROM ${table}`)) }).toEqual({
      [table]: [],
    })
  }
})
