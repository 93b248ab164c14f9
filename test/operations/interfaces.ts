import { Ajv2020 } from 'ajv/dist/2020.js'
import OpenAI from 'openai'
import { describe, expect, test } from 'vitest'
import { routes } from '../../src/api/routes/index.ts'
import { startApp } from '../support/app.ts'
import { call, turns } from '../support/model-server.ts'
import { never } from '../support/waiting.ts'
import { accessTo, watcher } from './fixtures.ts'

test('every route is in the OpenAPI document, and real responses validate against it', async () => {
  const app = await startApp({
    agents: { worker: {}, watcher },
    script: ({ input, turn }) => {
      if (!input.includes('Ask.')) return 'HEARTBEAT_OK'
      return turn === 0 ? call('bash', { command: 'make' }) : call('signal_wait', { name: 'never' })
    },
  })
  const document = await app.get('/openapi.json')
  const ajv = new Ajv2020({ strict: false, formats: { 'date-time': /^\d{4}-.*Z$/ } })
  ajv.addSchema(document, 'api')
  const operations = routes.map(
    ({ method, path }) => `${method} ${path.replace(/:(\w+)/g, '{$1}')}`,
  )
  const documented = Object.entries<object>(document.paths).flatMap(([path, methods]) =>
    Object.keys(methods).map((method) => `${method.toUpperCase()} ${path}`),
  )
  expect(documented.sort()).toEqual(operations.sort())

  const untried = new Set(
    operations.filter((it) => / \/(runs|tasks|sessions|agents|daemons)/.test(it)),
  )
  async function ask(operation: string, values: any = {}, body?: unknown, kind = '2XX') {
    const [method, path] = operation.split(' ')
    const answer = await app.send(
      method,
      path.replace(/{(\w+)}/g, (_, name) => values[name]),
      body,
    )
    const { responses } = document.paths[path][method.toLowerCase()]
    const { schema } = responses[kind].content['application/json']
    const valid = ajv.compile(JSON.parse(JSON.stringify(schema).replaceAll('"#/', '"api#/')))
    expect([operation, answer.status < 300, valid(answer.body), valid.errors]).toEqual([
      operation,
      kind === '2XX',
      true,
      null,
    ])
    expect(valid({})).toBe(false)
    untried.delete(operation)
    return answer.body
  }

  const worker = { name: 'worker' }
  for (const runs of ['/runs', '/tasks']) {
    const created = await ask('POST /agents/{name}/tasks', worker, { input: 'Ask.' })
    const { id, waiting } = await app.settled(created)
    const run = { id, seq: 2, name: 'go' }
    const steps = ['/steps', '/steps/{seq}', '/steps/{seq}/request']
    await ask(`GET ${runs}`)
    for (const part of ['', '/events', ...steps]) await ask(`GET ${runs}/{id}${part}`, run)
    const actions = {
      respond: { waitId: waiting!.id, approve: false },
      pause: undefined,
      resume: undefined,
      'signals/{name}': {},
      messages: { message: 'More.' },
      fork: {},
      cancel: undefined,
    }
    for (const [action, body] of Object.entries(actions)) {
      await ask(`POST ${runs}/{id}/${action}`, run, body)
    }
  }
  const session = {
    id: (await ask('POST /agents/{name}/chat', worker, { message: 'Hi.' })).sessionId,
  }
  for (const path of ['', '/{id}', '/{id}/messages']) await ask(`GET /sessions${path}`, session)
  await ask('POST /sessions/{id}/compact', session)
  await ask('DELETE /sessions/{id}', session)
  await ask('GET /sessions/{id}', session, undefined, 'default')
  for (const action of ['trigger', 'stop', 'start']) {
    await ask(`POST /daemons/{name}/${action}`, { name: 'watcher' })
  }
  for (const path of ['agents', 'agents/{name}', 'daemons', 'status', 'health', 'v1/models']) {
    await ask(`GET /${path}`, worker)
  }
  const messages = [{ role: 'user', content: 'Hi.' }]
  await ask('POST /v1/chat/completions', {}, { model: 'worker', messages })
  expect([...untried]).toEqual([])
})

test('filters combine, whichever of them is the narrowest', async () => {
  const app = await startApp({ agents: { worker: {}, other: {} } })
  const both = await app.task('1', { tags: ['common', 'rare'] })
  const other = await app.task('2', { tags: ['common'], agent: 'other' })
  const chat = await app.chat('3')
  const list = async (query: string) => (await app.all(`/runs?${query}`)).map(({ id }) => id)
  expect(await list('tag=common&agent=other')).toEqual([other.id])
  expect(await list('tag=rare&agent=other')).toEqual([])
  expect(await list('tag=rare&status=completed&needsPerson=false')).toEqual([both.id])
  expect(await list('agent=worker&mode=chat&status=completed')).toEqual([chat.id])
  expect(await list(`tag=common&status=completed&sessionId=${chat.sessionId}`)).toEqual([])
  expect(await list('tag=common&needsPerson=true')).toEqual([])
  expect((await app.get('/status')).runs).toMatchObject({ completed: 3, pending: 0, running: 0 })
})

test('common filters that seldom meet give every such run once, on any page', async () => {
  const app = await startApp()
  const { id: model } = await app.task()
  const made = Array.from({ length: 4000 }, (_, n) => ({
    id: `run_${10_000 + n}`,
    agent: n % 2 === 0 || n % 199 === 0 ? 'worker' : 'other',
    tagged: n % 2 === 1,
    workflow: n === 199 ? 'chore' : 'agent',
    needy: Number(n === 597),
  }))
  const copy = `INSERT INTO runs (id, agent, workflow, needs_person, session_id, root_id, mode, priority,
      urgent, status, step, state, outcome, entered_at, created_at, ended_at)
    SELECT ?, ?, ?, ?, session_id, root_id, mode, 0, 0, status, step, state, outcome, 0, 0, 0 FROM runs WHERE id = ?`
  const write = (body) => app.db().write(body, { sync: false })
  await write(async (sql) => {
    for (const { id, agent, tagged, workflow, needy } of made) {
      await sql.run(copy, [id, agent, workflow, needy, model])
      if (tagged) await sql.run("INSERT INTO tags VALUES ('odd', ?)", [id])
    }
  })
  async function list(query: string, cursor = ''): Promise<string[]> {
    const { items, nextCursor } = await app.get(`/runs?tag=odd&agent=worker&${query}${cursor}`)
    const rest = nextCursor ? await list(query, `&cursor=${nextCursor}`) : []
    return [...items.map(({ id }) => id), ...rest]
  }
  const both = made.filter((it) => it.tagged && it.agent === 'worker' && it.workflow === 'agent')
  const ids = both.map(({ id }) => id).toReversed()
  for (const limit of [1, 7, 8, 100]) expect(await list(`limit=${limit}`)).toEqual(ids)
  expect(await list('status=completed&needsPerson=false')).toEqual(
    ids.filter((id) => id !== 'run_10597'),
  )
  await write((sql) => sql.run('DELETE FROM runs WHERE id <> ?', [model]))
  await write((sql) => sql.run('DELETE FROM tags'))
})

describe('the official client', () => {
  async function connect(options: Parameters<typeof startApp>[0]) {
    const app = await startApp(options)
    const { url, secret } = await accessTo(app)
    return { app, client: new OpenAI({ baseURL: `${url}/v1`, apiKey: secret }) }
  }
  const hello = { model: 'worker', messages: [{ role: 'user' as const, content: 'Hello.' }] }

  test('lists the agents, and goes on with a conversation', async () => {
    const { app, client } = await connect({ agents: { worker: {}, watcher } })
    expect((await client.models.list()).data.map(({ id }) => id)).toEqual(['worker', 'explore'])
    const completion = await client.chat.completions.create({
      model: 'worker',
      temperature: 0,
      messages: [
        { role: 'system', content: 'Be brief.' },
        { role: 'user', content: 'I am Ada.' },
        { role: 'assistant', content: 'Hello, Ada.' },
        { role: 'user', content: [{ type: 'text', text: 'Who am I?' }] },
      ],
    })
    expect(completion.choices).toMatchObject([{ message: { content: 'Done.' } }])
    expect(app.model.requests[0].messages.slice(1)).toMatchObject([
      { role: 'user', content: expect.stringMatching(/Be brief\.[^]*I am Ada\./) },
      { role: 'assistant', content: 'Hello, Ada.' },
      { role: 'user', content: 'Who am I?' },
    ])
    expect(app.model.requests[0].messages[0].content).toContain('You are the worker.')
    expect(await app.all('/sessions')).toMatchObject([{ title: 'Who am I?' }])
  })

  test('streams the answer of an agent that used a tool', async () => {
    const { client } = await connect({
      script: turns(call('list_dir', { path: '.' }), 'One\n\ntwo'),
    })
    const stream = client.chat.completions.stream({
      ...hello,
      stream_options: { include_usage: true },
    })
    const { choices, usage } = await stream.finalChatCompletion()
    expect(choices).toMatchObject([{ message: { content: 'One\n\ntwo' }, finish_reason: 'stop' }])
    expect(usage?.total_tokens).toBeGreaterThan(0)
  })

  test('gets a failure as an error that it does not retry, and bad requests start nothing', async () => {
    const agents = { worker: { modes: { chat: { maxIterations: 1 } } } }
    const { app, client } = await connect({ agents, script: () => call('list_dir', { path: '.' }) })
    const create = (more: object) => client.chat.completions.create({ ...hello, ...more })
    await expect(create({ model: 'nobody' })).rejects.toMatchObject({ status: 404 })
    const messages = [{ role: 'assistant', content: 'Hi.' }]
    await expect(create({ messages })).rejects.toMatchObject({ status: 400 })
    await expect(create({ stream: true })).rejects.toMatchObject({
      status: 422,
      code: 'max_iterations',
    })
    expect(await app.all('/runs')).toMatchObject([{ status: 'failed' }])
  })

  test('is told which run needs a person', async () => {
    const { app, client } = await connect({ script: () => call('bash', { command: 'make' }) })
    const { id, choices } = await client.chat.completions.create(hello)
    expect(choices[0].message.content).toContain(`${id} needs a person (approval)`)
    expect(await app.get(`/runs/${id}`)).toMatchObject({ status: 'waiting' })
  })

  test('cancels the run by hanging up', async () => {
    const { app, client } = await connect({ script: never })
    const hangUp = new AbortController()
    const asked = client.chat.completions.create(hello, { signal: hangUp.signal })
    await app.model.received(1)
    hangUp.abort()
    await expect(asked).rejects.toThrow('aborted')
    expect(await app.settled((await app.all('/runs'))[0])).toMatchObject({ status: 'cancelled' })
  })
})
