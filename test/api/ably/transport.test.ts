import { createRequire } from 'node:module'
import { describe, expect, onTestFinished, test } from 'vitest'
import { Pages } from '../../../src/api/ably/pages.ts'
import { routes } from '../../../src/api/routes/index.ts'
import { startServer } from '../../../src/cli/server.ts'
import { startHub } from '../../hub/fixtures.ts'
import { ASK_TO_PAY, PAY, thenDone } from '../../steps/safety/fixtures.ts'
import { startApp } from '../../support/app.ts'
import { cli, serve } from '../../support/cli.ts'
import { call } from '../../support/model-server.ts'
import { createProject, customTool } from '../../support/project.ts'
import { eventually } from '../../support/waiting.ts'
import { CHANNEL, connect, settingsFor, startAbly, startRemote } from './fixtures.ts'

const WAITS = thenDone(call('signal_wait', { name: 'go' }))

describe('requests', () => {
  test('a remote client creates a task, long-polls it, approves a call and reads the result', async () => {
    const script = thenDone(call('pay', { to: 'Ada' }))
    const { remote, app } = await startRemote({ script, files: PAY, settings: ASK_TO_PAY })
    const run = await remote.task()
    expect(run.waiting).toMatchObject({ reason: 'approval' })
    await remote.act(run, 'respond', { waitId: run.waiting!.id, approve: true })
    expect(await remote.settled(run)).toMatchObject({ status: 'completed', output: 'Done.' })
    expect(app.read('payments')).toBe('Ada\n')

    await remote.hears('event', ({ status }) => status === 'completed')
    const stored = (await app.events(run)).map((event) => ({ runId: run.id, ...event }))
    expect(remote.heard('event')).toEqual(expect.arrayContaining(stored))
  })

  test('every route of the table answers as it does over HTTP', async () => {
    const { remote, app } = await startRemote()
    // One that takes nothing and changes something, such as /shutdown, could not be asked twice.
    const table = routes.filter(({ method, path }) => method === 'GET' || path.includes(':'))
    const asked = table.map(({ method, path }) => [method, path.replace(/:\w+/g, 'no%20such')])
    const odd = [
      ['DELETE', '/runs'],
      ['GET', '/nowhere'],
      ['GET', '/runs/?limit=0'],
    ]
    for (const [method, path] of [...asked, ...odd]) {
      const { status, body, contentType } = await remote.deliver(remote.request(method, path))
      if (contentType) continue
      const direct = await app.send(method, path)
      expect([path, status, body.error]).toEqual([path, direct.status, direct.body.error])
    }
  })

  test('a request delivered twice has one effect, also across a restart', async () => {
    const { remote, app, reaches } = await startRemote({ script: WAITS })
    const create = remote.request('POST', '/agents/worker/tasks', { input: 'Go.' })
    const [first] = await Promise.all([remote.deliver(create), remote.deliver(create)])
    expect(await remote.hears('response', (_, index) => index === 1)).toEqual(first)
    const run = await app.waiting(first.body, 'signal')

    const pause = remote.request('POST', `/runs/${run.id}/pause`)
    const paused = await remote.deliver(pause)
    await app.waiting(run, 'paused')
    await app.act(run, 'resume')
    const shutdown = remote.request('POST', '/shutdown')
    expect(await remote.deliver(shutdown)).toMatchObject({ status: 202 })
    await (
      await app.server()
    ).stopped
    await app.restart()
    await reaches('connected')

    expect(await remote.deliver(shutdown)).toMatchObject({ status: 202 })
    expect(await remote.deliver(pause)).toEqual(paused)
    expect(await remote.deliver(create)).toEqual(first)
    const other = await remote.deliver({ ...create, body: { input: 'Another.' } })
    expect(other.body.error.code).toBe('idempotency_conflict')
    await app.act(run, 'signals/go', {})
    expect(await app.settled(run)).toMatchObject({ status: 'completed' })
    expect(await app.all('/runs')).toHaveLength(1)
  })

  test('after a crash in mid-request, a repeat finds its run or is told that the outcome is unknown', async () => {
    const { remote, app, reaches } = await startRemote({ script: WAITS })
    app.expectsErrors = true
    const create = remote.request('POST', '/agents/worker/tasks?wait=60', { input: 'Go.' })
    await remote.channel.publish('request', create)
    const { runId } = await remote.hears('event', ({ reason }) => reason === 'signal')
    const resume = remote.request('POST', `/runs/${runId}/resume?wait=60`)
    await remote.channel.publish('request', resume)
    // Requests are taken up in order, so this one's answer comes after the resume has begun.
    await remote.act(runId, 'signals/other', {})
    await app.crash()
    await reaches('connected')

    await app.act(runId, 'pause')
    await app.waiting(runId, 'paused')
    expect((await remote.deliver(resume)).body.error.code).toBe('outcome_unknown')
    expect((await remote.deliver(create)).body).toMatchObject({
      id: runId,
      waiting: { reason: 'paused' },
    })
    expect(await app.all('/runs')).toHaveLength(1)
  })

  test('a stale or malformed request harms nothing', async () => {
    const { remote, app, clock } = await startRemote()
    const create = () => remote.request('POST', '/agents/worker/tasks', { input: 'Go.' })
    const unanswerable = [null, 'not json', [1], { requestId: 7 }, Buffer.from([0xff])]
    for (const data of [...unanswerable, { ...create(), requestId: 'x'.repeat(60_000) }]) {
      await remote.channel.publish('request', data)
    }
    const refused: [object, string][] = [
      [{ sentAt: clock.now() - 60_001 }, 'stale_request'],
      [{ sentAt: new Date(clock.now() + 60_001).toISOString() }, 'stale_request'],
      [{ sentAt: undefined }, 'invalid_request'],
      [{ sentAt: 'lately' }, 'invalid_request'],
      [{ requestId: 'a\0b' }, 'invalid_request'],
      [{ method: 5 }, 'invalid_request'],
      [{ method: 'BREW' }, 'method_not_allowed'],
      [{ path: 'agents' }, 'invalid_request'],
      [{ path: '/agents/%E0%A4/tasks' }, 'invalid_request'],
      [{ body: JSON.parse('['.repeat(2000) + ']'.repeat(2000)) }, 'invalid_request'],
      [{ body: { input: 5 } }, 'invalid_request'],
    ]
    for (const [change, code] of refused) {
      expect((await remote.deliver({ ...create(), ...change })).body.error.code).toBe(code)
    }
    expect(remote.heard('response')).toHaveLength(refused.length)
    expect(await app.all('/runs')).toEqual([])

    const oldest = { ...create(), sentAt: new Date(clock.now() - 60_000).toISOString() }
    await remote.channel.publish('request', JSON.stringify(oldest))
    expect(await remote.hears('response', (it) => it.requestId === oldest.requestId)).toMatchObject(
      { status: 202 },
    )
  })

  test('a long-poll ends at requestTimeout, and receipts do not pile up', async () => {
    const { remote, app, clock } = await startRemote({
      script: WAITS,
      ably: { requestTimeout: 5000 },
    })
    const run = await app.waiting(await remote.start(), 'signal')
    const polled = remote.get(`/runs/${run.id}?wait=3600`)
    await remote.get('/health')
    clock.advance(5000)
    expect(await polled).toMatchObject({ status: 'waiting' })

    clock.advance(2 * 3_600_000)
    await remote.act(run, 'cancel')
    expect(await app.db().read((sql) => sql.all('SELECT id FROM receipts'))).toHaveLength(1)
  })

  test('a 1 MB result is cut between characters, and the rest comes over the same channel', async () => {
    const output = '😀é"\\\n語x'.repeat(80_000)
    const { remote, app, ably } = await startRemote({ script: () => output })
    const run = await app.task()
    const pieces = [await remote.deliver(remote.request('GET', `/runs/${run.id}`))]
    while (pieces.at(-1).truncated)
      pieces.push(await remote.send('GET', pieces.at(-1).truncated.path))

    expect(pieces.filter(({ status, body }) => status !== 200 || /\p{Cs}/u.test(body))).toEqual([])
    expect(JSON.parse(pieces.map(({ body }) => body).join(''))).toEqual({ ...run, output })
    expect(Math.max(...ably.sizes)).toBeGreaterThan(60_000)
    expect(Math.max(...ably.sizes)).toBeLessThanOrEqual(65_536)
    expect((await remote.send('GET', '/replies/forgotten')).status).toBe(404)

    const event = await remote.hears('event', ({ truncated }) => truncated)
    expect(event.text).toBe(output.slice(0, event.text.length))
    const { items } = await app.get(event.truncated.path)
    expect(items).toMatchObject([{ seq: event.seq, text: output }])
  })

  test('a reply of bytes travels as text, or as base64', () => {
    const pages = new Pages()
    onTestFinished(() => pages.clear())
    const fit = (bytes: Buffer) => pages.fit({ status: 200, raw: { contentType: 'a/b', bytes } })
    expect(fit(Buffer.from('é'))).toEqual({ status: 200, contentType: 'a/b', body: 'é' })
    expect(fit(Buffer.from([0xff]))).toMatchObject({ encoding: 'base64', body: '/w==' })
    expect(fit(Buffer.alloc(70_000, 'a'))).toMatchObject({
      body: expect.stringMatching(/^a+$/),
      truncated: { path: expect.stringMatching(/^\/replies\//) },
    })
  })
})

describe('the connection', () => {
  test('a short drop loses nothing, and holds up no run', async () => {
    const { remote, app, ably, reaches } = await startRemote()
    ably.drop('app')
    await reaches('disconnected')
    const asked = remote.get('/health')
    const run = await app.task()
    expect(run.status).toBe('completed')
    ably.unreachable.clear()

    expect(await asked).toMatchObject({ status: 'ok' })
    await remote.hears('event', ({ runId, status }) => runId === run.id && status === 'completed')
    expect((await app.get('/status')).ably).toEqual({
      state: 'connected',
      channel: CHANNEL,
      problem: null,
      lastGap: null,
    })
    expect(remote.heard('gap')).toMatchObject([{ since: null }])
  })

  test('a long drop is reported, and a client catches up by cursor', async () => {
    const { remote, app, ably, clock, reaches } = await startRemote({ script: WAITS })
    const run = await remote.start()
    const { seq } = await remote.hears('event', ({ reason }) => reason === 'signal')
    ably.drop('app', { long: true })
    await reaches('disconnected')
    await app.act(run, 'signals/go', {})
    await app.settled(run)
    clock.advance(180_000)
    ably.unreachable.clear()

    const gap = { since: '2027-01-04T12:00:00.000Z', until: '2027-01-04T12:03:00.000Z' }
    expect(await remote.hears('gap', ({ since }) => since)).toEqual(gap)
    expect((await remote.get('/status')).ably.lastGap).toEqual(gap)
    const { items } = await remote.get(`/runs/${run.id}/events?after=${seq}`)
    expect(items).toEqual((await app.events(run)).filter((event) => event.seq > seq))
    expect(items.at(-1)).toMatchObject({ status: 'completed' })
    expect(remote.heard('event').filter(({ status }) => status === 'completed')).toEqual([])
  })

  test('runs go on while Ably acknowledges nothing, or was never there', async () => {
    const { app, ably, transport } = await startRemote()
    ably.fates.set('event', 'ignored')
    expect(await app.task()).toMatchObject({ status: 'completed' })
    await app.restart(() => ably.drop('app'))
    expect(await app.task()).toMatchObject({ status: 'completed' })
    expect((await transport()).status().state).not.toBe('connected')
  })

  test('an event that Ably refuses is published again', async () => {
    const { remote, app, ably, clock } = await startRemote()
    ably.fates.set('event', 'refused')
    const run = await app.task()
    await eventually(() => app.logs.some(({ msg }) => msg === 'ably did not take an event'))
    ably.fates.clear()
    clock.advance(1000)
    await remote.hears('event', ({ status }) => status === 'completed')
    expect(remote.heard('event')).toMatchObject(await app.events(run))
  })

  test('an alert resolves once it is acknowledged, and rejects in every other case', async () => {
    const { remote, ably, clock, transport } = await startRemote()
    const link = await transport()
    const alert = { id: 'alert-1', text: 'é'.repeat(100_000), kind: 'alert' }
    await link.publishAlert(alert)
    const heard = await remote.hears('alert')
    expect(heard).toMatchObject({
      id: alert.id,
      kind: 'alert',
      text: expect.stringMatching(/^é+$/),
    })
    expect((await remote.get(heard.truncated.path)).startsWith('{"id":"alert-1"')).toBe(true)
    expect(remote.messages.at(-2)).toMatchObject({ name: 'alert', id: alert.id })

    ably.fates.set('alert', 'refused')
    await expect(link.publishAlert({ id: 'a' })).rejects.toThrow(/Refused/)
    ably.fates.set('alert', 'ignored')
    const unacknowledged = link.publishAlert({ id: 'b' })
    clock.advance(10_000)
    await expect(unacknowledged).rejects.toThrow(/in time/)
    const cutOff = link.publishAlert({ id: 'c' })
    ably.drop('app')
    await expect(cutOff).rejects.toThrow(/disconnected/)
    await expect(link.publishAlert({ id: 'd' })).rejects.toThrow(/disconnected/)
  })
})

describe('credentials', () => {
  test('tokens renew before they expire; a revoked one shows in status until a new login', async () => {
    const hub = await startHub()
    const auth = () => ({ '.khabot/auth.json': { hub: hub.user('ada').login } })
    const { remote, app, ably, clock, reaches, transport } = await startRemote({
      files: auth(),
      ably: { key: undefined },
    })
    const inUse = () => [...ably.connections.values()].find(({ name }) => name === 'app')!.token!
    const first = inUse()
    ably.warnOfExpiry('app')
    await eventually(() => inUse() !== first)
    ably.expire(first)
    expect(await remote.get('/health')).toMatchObject({ status: 'ok' })
    expect(app.logs.filter(({ level }) => level === 'warn')).toEqual([])

    ably.fates.set('alert', 'refused')
    await expect((await transport()).publishAlert({ id: 'a' })).rejects.toThrow(
      'Refused under [REDACTED]',
    )

    hub.store.revoke('ada')
    ably.warnOfExpiry('app')
    await reaches('failed')
    const { stdout } = await cli(app, 'status')
    expect(stdout).toMatch(/ably +failed \(khabot:instance:home\)\nAbly: The hub token .* revoked/)

    app.write(auth())
    clock.advance(30_000)
    await reaches('connected')
    expect((await remote.get('/status')).ably).toMatchObject({ problem: null })
  })

  test("a hub token yields Ably tokens for its owner's instances only", async () => {
    const [hub, ably] = await Promise.all([startHub(), startAbly()])
    const [ada, bob] = [hub.user('ada'), hub.user('bob')]
    await ada.ablyToken('home')
    await expect(bob.ablyToken('home')).rejects.toMatchObject({ code: 'not_owner' })
    for (const id of ['*', 'bob:*', '']) {
      await expect(bob.ablyToken(id)).rejects.toMatchObject({ code: 'invalid_request' })
    }

    const { channels } = connect(ably, {
      authUrl: `${hub.url}/ably/token`,
      authMethod: 'POST',
      authParams: { instanceId: 'bobs' },
      authHeaders: { authorization: `Bearer ${bob.login.token}` },
    })
    await channels.get('khabot:instance:bobs').attach()
    await expect(channels.get(CHANNEL).attach()).rejects.toMatchObject({ code: 40_160 })
    expect([...ably.tokens.values()]).toEqual([
      { capability: '{"khabot:instance:bobs":["publish","subscribe"]}', ttl: 3_600_000 },
    ])
  })

  test('the Ably key and the hub token stay out of results, status and the log', async () => {
    const ably = await startAbly()
    const [key, token] = ['app.key:not-the-right-secret', 'hub_0123456789abcdef']
    const app = await startApp({
      script: thenDone(call('leak')),
      env: { ABLY_API_KEY: key },
      settings: { ably: settingsFor(ably, { key: '${ABLY_API_KEY}' }) },
      files: {
        '.khabot/auth.json': { hub: { url: 'http://127.0.0.1:1', token } },
        ...customTool('leak', `() => '${key} ${token}'`),
      },
    })
    await eventually(async () => (await app.get('/status')).ably.state === 'failed')
    const seen = JSON.stringify([
      await app.messages(await app.task()),
      await app.get('/status'),
      app.logs,
    ])
    expect(seen.match(/REDACTED/g)).toHaveLength(4)
    expect([key, token].filter((secret) => seen.includes(secret))).toEqual([])
  })
})

describe('starting', () => {
  test.each([
    [{ instanceId: undefined }, /instanceId is missing/],
    [{ instanceId: 'a*' }, /instanceId must be/],
    [{ key: '${NO_SUCH}' }, /needs the variable NO_SUCH/],
    [{ key: 'half' }, /whole key/],
    [{ tokenEndpoint: 'http://127.0.0.1:1' }, /keep only one/],
  ])('the mistake %o stops the start', async (mistake, message) => {
    const settings = { ably: settingsFor(await startAbly(), mistake) }
    await expect(startServer((await createProject({ settings })).project)).rejects.toThrow(message)
  })

  test('a passing server does not connect', async () => {
    const settings = { ably: settingsFor(await startAbly()) }
    const server = await startServer((await createProject({ settings })).project, { passing: true })
    await server.stop()
    expect(server.ably).toBeUndefined()
  })

  test("while it is off, Ably's client is not loaded and its key is not needed", async () => {
    const client = createRequire(import.meta.url).resolve('ably')
    const probe = `() => {
      const isLoaded = () => '${client}' in require.cache
      return [isLoaded(), require('${client}') && isLoaded()].join()
    }`
    const sandbox = await createProject({
      script: thenDone(call('probe')),
      settings: { ably: { instanceId: 'home', key: '${UNSET}' } },
      files: customTool('probe', probe),
    })
    const server = await serve(sandbox)
    await server.task()
    expect(sandbox.model.requests.at(-1)!.results).toEqual(['false,true'])
    expect(await server.get('/status')).toMatchObject({ ably: null })
  })
})
