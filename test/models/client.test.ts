import { getEventListeners, once } from 'node:events'
import type { ServerResponse } from 'node:http'
import { type AddressInfo, createServer, type Socket } from 'node:net'
import { describe, expect, it, onTestFinished, vi } from 'vitest'
import { originOf, replyCalls, replyReasoning, replyText } from '../../src/models/message.ts'
import { cutConnection, secureSite } from '../support/secure-site.ts'
import { greeter, HELLO, modelAt, plainServer, replyOf, scripted } from './fixtures.ts'

const KEY = 'sk-test-0123456789abcdef'
const EVENTS = { 'content-type': 'text/event-stream' }
const event = (choice: object) => `data: ${JSON.stringify({ choices: [choice] })}\n\n`
const never = () => new Promise<never>(() => {})

describe.each([false, true])('with stream: %s', (stream) => {
  it('returns the text, reasoning, calls and usage', async () => {
    const server = await scripted(() => ({
      text: 'Looking 👀 now',
      calls: [
        { name: 'read', args: { path: 'a' }, id: '' },
        { name: 'read', args: '{"path": "b', id: '' },
      ],
      extra: { reasoning_content: 'Two files.' },
      usage: { prompt_tokens: 90, completion_tokens: 7, prompt_cache_hit_tokens: 64 },
    }))
    const model = modelAt(server.url, { stream })
    const completion = await greeter()(model)

    const usage = { input: 90, output: 7, cache: 64 }
    expect(completion).toMatchObject({ cutOff: false, usage, reply: { origin: originOf(model) } })
    expect(replyText(replyOf(completion))).toBe('Looking 👀 now')
    expect(replyReasoning(replyOf(completion))).toBe('Two files.')
    expect(replyCalls(replyOf(completion))).toEqual([
      { name: 'read', arguments: '{"path":"a"}' },
      { name: 'read', arguments: '{"path": "b' },
    ])
  })

  it.each([
    ['length', { kind: 'reply', cutOff: true, usage: undefined }],
    ['content_filter', { kind: 'reply', cutOff: true }],
    ['error', { fault: 'passing' }],
    ['insufficient_system_resource', { fault: 'passing' }],
    ['function_call_filter: MALFORMED_FUNCTION_CALL', { fault: 'bad_call' }],
  ])('reads the finish reason %s', async (finish, expected) => {
    const server = await scripted(() => ({ text: 'Half of', finish, usage: null }))
    expect(await greeter()(modelAt(server.url, { stream }))).toMatchObject(expected)
  })

  it('reports an overflow with the window', async () => {
    const server = await scripted(() => 'unreachable', { window: 300 })
    const model = modelAt(server.url, { stream, body: { user: 'x'.repeat(2000) } })
    expect(await greeter()(model)).toMatchObject({ fault: 'overflow', status: 400, limit: 300 })
  })
})

describe('credentials', () => {
  it("sends the model's key and headers, and nothing from the environment", async () => {
    onTestFinished(() => void vi.unstubAllEnvs())
    for (const name of ['API_KEY', 'ADMIN_KEY', 'ORG_ID', 'PROJECT_ID']) {
      vi.stubEnv(`OPENAI_${name}`, 'from-env')
    }
    vi.stubEnv('OPENAI_CUSTOM_HEADERS', 'x-extra: from-env')
    const server = await scripted(() => 'Hi')
    const greet = greeter({ OPENAI_API_KEY: 'from-env' })
    await greet(modelAt(server.url))
    await greet(modelAt(`${server.url}/`, { api_key: KEY, headers: { 'X-Team': 'blue' } }))
    await greet(modelAt(server.url, { api_key: KEY, headers: { Authorization: 'Basic own' } }))

    const headers = server.requests.map((request) => request.headers)
    expect(headers.map((each) => each.authorization)).toEqual([
      undefined,
      `Bearer ${KEY}`,
      'Basic own',
    ])
    expect(headers[1]).toMatchObject({ 'x-team': 'blue' })
    expect(JSON.stringify(headers)).not.toContain('from-env')
  })

  it('does not follow a redirect, and says where it points', async () => {
    const elsewhere = await scripted(() => 'Hi')
    const location = `${elsewhere.url}/chat/completions`
    const server = await scripted(() => ({ status: 307, headers: { location } }))
    expect(await greeter()(modelAt(server.url, { api_key: KEY }))).toMatchObject({
      fault: 'rejected',
      message: expect.stringContaining(location),
    })
    expect(elsewhere.requests).toEqual([])
  })

  it('gives one bounded line, without a key that the provider quotes', async () => {
    const body = { error: `Wrong key ${KEY}\n\u001b[2J${'and more '.repeat(9000)}` }
    const server = await scripted(() => ({ status: 401, body }))
    expect(await greeter()(modelAt(server.url, { api_key: KEY }))).toMatchObject({
      message: expect.stringMatching(/^(?=.{1000}$).*HTTP 401\): Wrong key \[redacted] \[2Jand/),
    })
  })

  it('calls settings that cannot be sent rejected', async () => {
    const { url } = await scripted(() => 'Hi')
    const completions = [
      await greeter()(modelAt(url, { api_key: 'two\nlines' })),
      await greeter()(modelAt('not a url')),
      await greeter({ HTTP_PROXY: 'not a url' })(modelAt(url)),
    ]
    expect(completions).toMatchObject(Array(3).fill({ fault: 'rejected' }))
  })
})

describe('responses', () => {
  it('passes on Retry-After, and leaves the retry to the caller', async () => {
    const server = await scripted(() => ({ status: 429, headers: { 'retry-after': '7' } }))
    const completion = await greeter()(modelAt(server.url))
    expect(completion).toMatchObject({ fault: 'passing', status: 429, retryAfterMs: 7000 })
    expect(server.requests).toHaveLength(1)
  })

  it('reads an error body that has no error key', async () => {
    const server = await scripted(() => ({ status: 422, body: { detail: 'Prompt is too long' } }))
    expect(await greeter()(modelAt(server.url))).toMatchObject({ fault: 'overflow' })
  })

  it.each([
    ['JSON where a stream was asked for', HELLO, {}],
    ['JSON labelled as a stream', HELLO, EVENTS],
    ['a stream labelled as JSON', event({ delta: { content: 'Hi' }, finish_reason: 'stop' }), {}],
  ])('takes %s', async (_, body, headers) => {
    const server = await scripted(() => ({ status: 200, body, headers }))
    expect(replyText(replyOf(await greeter()(modelAt(server.url, { stream: true }))))).toBe('Hi')
  })

  it('shows text while the stream is open, and does not wait past [DONE]', async () => {
    let finish = () => {}
    const { url } = await plainServer((_, response) => {
      response.writeHead(200, EVENTS).write(event({ delta: { content: 'Hel' } }))
      const rest = event({ delta: { content: 'lo' }, finish_reason: 'stop' })
      finish = () => response.write(`${rest}data: [DONE]\n\n`)
    })
    const onText = vi.fn().mockImplementationOnce(() => finish())
    expect(replyText(replyOf(await greeter()(modelAt(url), { onText })))).toBe('Hello')
    expect(onText.mock.calls).toEqual([
      ['answer', 'Hel'],
      ['answer', 'Hello'],
    ])
  })

  it.each([
    [null, { fault: 'passing' }],
    ['stop', { kind: 'reply' }],
  ])('meets a reset after the finish reason %s', async (finish_reason, expected) => {
    const sockets: Socket[] = []
    const { url } = await plainServer(({ socket }, response) => {
      sockets.push(socket)
      response.writeHead(200, EVENTS).write(event({ delta: { content: 'Hi' }, finish_reason }))
    })
    const onText = () => void sockets[0]?.destroy()
    expect(await greeter()(modelAt(url), { onText })).toMatchObject(expected)
    expect(sockets).toHaveLength(1)
  })

  it('stops reading a response that has no end', async () => {
    const megabyte = Buffer.alloc(1024 * 1024, ' ')
    const { url } = await plainServer((_, response) => {
      response.on('drain', () => response.write(megabyte)).write(megabyte)
    })
    expect(await greeter()(modelAt(url))).toMatchObject({
      fault: 'passing',
      message: expect.stringContaining('larger than 64 MB'),
    })
  })
})

describe('connections', () => {
  it('keeps the query of a base URL', async () => {
    const paths: unknown[] = []
    const { url } = await plainServer((request, response) => {
      paths.push(request.url)
      response.end(HELLO)
    })
    await greeter()(modelAt(`${url}/deployments/a/?api-version=1`))
    expect(paths).toEqual(['/deployments/a/chat/completions?api-version=1'])
  })

  it('reuses connections, and leaves no listener on the signal', async () => {
    const sockets = new Set<Socket>()
    const { url } = await plainServer(({ socket }, response) => {
      sockets.add(socket)
      response.end(HELLO)
    })
    const greet = greeter()
    const { signal } = new AbortController()
    for (let i = 0; i < 20; i++) replyOf(await greet(modelAt(url), { signal }))
    expect(sockets.size).toBeLessThanOrEqual(2)
    expect(getEventListeners(signal, 'abort')).toEqual([])
  })

  it.each([
    [2, { kind: 'reply' }],
    [3, { fault: 'passing' }],
  ])('makes three attempts when %i connections drop', async (drops, expected) => {
    let attempts = 0
    const { url } = await plainServer(({ socket }, response) => {
      if (++attempts <= drops) socket.destroy()
      else response.end(HELLO)
    })
    // With the clock still, a busy machine cannot use up the time allowed for quick retries.
    vi.useFakeTimers({ toFake: ['performance'] })
    onTestFinished(() => void vi.useRealTimers())
    expect(await greeter()(modelAt(url))).toMatchObject(expected)
    expect(attempts).toBe(3)
  })

  it('names a refused connection', async () => {
    const server = await scripted(() => 'Hi')
    await server.close()
    expect(await greeter()(modelAt(server.url))).toMatchObject({
      fault: 'passing',
      message: expect.stringContaining('ECONNREFUSED'),
    })
  })

  it.each(['headers', 'body'])('times out on stalled %s', async (stalled) => {
    const { url } = await plainServer((_, response) => {
      if (stalled === 'body') response.write('{"choices":')
    })
    expect(await greeter()(modelAt(url, { timeoutSeconds: 0.1 }))).toMatchObject({
      fault: 'passing',
      message: expect.stringContaining('within 0.1 s'),
    })
  })

  it("rejects with the signal's reason, and hangs up", async () => {
    const server = await scripted(never)
    const controller = new AbortController()
    const greet = () => greeter()(modelAt(server.url), { signal: controller.signal })
    const completion = greet()
    await server.received(1)
    controller.abort('cancelled')
    await expect(completion).rejects.toBe('cancelled')
    await server.requests[0]?.closed
    await expect(greet()).rejects.toBe('cancelled')
    expect(server.requests).toHaveLength(1)
  })
})

describe.each([false, true])('over TLS, through a proxy: %s', (isProxied) => {
  it('keeps the loss of one connection to the call that is on it', async () => {
    const arrived = Promise.withResolvers<ServerResponse>()
    const { url, tunnels } = await secureSite((request, response) => {
      if (request.url?.startsWith('/slow')) arrived.resolve(response)
      else cutConnection(request)
    })
    const greet = greeter(isProxied ? { HTTPS_PROXY: url } : {})
    // With the clock ahead, a call that loses its connection is not quietly tried again.
    vi.useFakeTimers({ toFake: ['performance'] })
    onTestFinished(() => void vi.useRealTimers())
    const slow = greet(modelAt(`${url}/slow`))
    const response = await arrived.promise
    vi.advanceTimersByTime(60_000)

    expect(await greet(modelAt(url))).toMatchObject({ fault: 'passing' })
    response.end(HELLO)
    expect(await slow).toMatchObject({ kind: 'reply' })
    expect(tunnels.length > 0).toBe(isProxied)
  })
})

describe('proxies', () => {
  it('goes through HTTP_PROXY unless NO_PROXY names the host', async () => {
    const proxied: unknown[] = []
    const proxy = await plainServer((request, response) => {
      proxied.push(request.url)
      response.end(HELLO)
    })
    const { url } = await scripted(() => 'Direct')
    const answer = async (env: NodeJS.ProcessEnv) =>
      replyText(replyOf(await greeter(env)(modelAt(url))))

    expect(await answer({ HTTP_PROXY: proxy.url })).toBe('Hi')
    expect(await answer({ HTTP_PROXY: proxy.url, NO_PROXY: '127.0.0.1' })).toBe('Direct')
    expect(proxied).toEqual([`${url}/chat/completions`])
  })

  it('greets a SOCKS proxy without TLS', async () => {
    const proxy = createServer()
    await once(proxy.listen(0, '127.0.0.1'), 'listening')
    onTestFinished(() => void proxy.close())
    const env = { HTTP_PROXY: `socks5://127.0.0.1:${(proxy.address() as AddressInfo).port}` }
    const completion = greeter(env)(modelAt((await plainServer(() => {})).url))

    const [socket] = await once(proxy, 'connection')
    const [[version]] = await once(socket, 'data')
    socket.destroy()
    expect(version).toBe(5)
    expect(await completion).toMatchObject({ fault: 'passing' })
  })

  it('asks HTTPS_PROXY for a tunnel, without showing it the key', async () => {
    const proxy = await plainServer(() => {})
    const { host } = new URL((await plainServer(() => {})).url)
    const model = modelAt(`https://${host}/v1`, { api_key: KEY })
    const completion = greeter({ HTTPS_PROXY: proxy.url })(model)

    const [request, socket] = await once(proxy.server, 'connect')
    socket.end('HTTP/1.1 502 Bad Gateway\r\n\r\n')
    expect(request.url).toBe(host)
    expect(JSON.stringify(request.headers)).not.toContain(KEY)
    expect(await completion).toMatchObject({ fault: 'passing' })
  })
})
