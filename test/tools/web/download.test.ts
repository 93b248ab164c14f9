import { lookup } from 'node:dns/promises'
import { once } from 'node:events'
import { connect } from 'node:net'
import type { TLSSocket } from 'node:tls'
import { brotliCompressSync, gzipSync } from 'node:zlib'
import { afterEach, expect, test, vi } from 'vitest'
import { isPublic } from '../../../src/tools/web/address.ts'
import { download, type DownloadOptions } from '../../../src/tools/web/download.ts'
import { secureSite } from '../../support/secure-site.ts'
import { redirecting, serving, site } from './site.ts'

vi.mock('node:dns/promises', async (original) => {
  const real = await original<typeof import('node:dns/promises')>()
  return { lookup: vi.fn(real.lookup) }
})
vi.mock('../../../src/tools/web/address.ts', { spy: true })
afterEach(() => void vi.resetAllMocks())

function get(url: string, options: Partial<DownloadOptions> = {}) {
  const { signal } = new AbortController()
  return download(url, { signal, maxBytes: 1000, env: {}, mayReachPrivate: () => true, ...options })
}
const guarded = { mayReachPrivate: () => false }

/** Lets loopback play the open internet, under a name that only the next look-up knows. */
function playPublic() {
  vi.mocked(isPublic).mockReturnValue(true)
  vi.mocked(lookup).mockResolvedValueOnce([{ address: '127.0.0.1', family: 4 }] as never)
}

test.for(['127.0.0.1', 'localhost', '2130706433', '0x7f.1', '[::ffff:127.0.0.1]'])(
  'the guard refuses %s before any connection',
  async (host) => {
    const { port, seen } = await serving('text/plain', 'inside')
    await expect(get(`http://${host}:${port}`, guarded)).rejects.toThrow(
      /not a public address, so it needs the permission rule web_fetch\(domain:/,
    )
    expect(seen).toEqual([])
  },
)

test('the guard holds on a redirect, and with a proxy', async () => {
  const inside = await serving('text/plain', 'inside')
  const door = await redirecting(`http://localhost:${inside.port}`)
  const mayReachPrivate = (host: string) => host === '127.0.0.1'
  await expect(get(door.url, { mayReachPrivate })).rejects.toThrow('not a public address')

  const env = { HTTP_PROXY: inside.url }
  await expect(get(`http://localhost:${door.port}`, { ...guarded, env })).rejects.toThrow('public')
  expect(inside.seen).toEqual([])
})

test('the connection goes to the address that was checked', async () => {
  const { port } = await site((request, response) => response.end(request.headers.host))
  playPublic()
  const { bytes } = await get(`http://localhost:${port}`, guarded)
  expect(String(bytes)).toBe(`localhost:${port}`)
  expect(lookup).toHaveBeenCalledOnce()
})

test('a proxy is given the checked address, or the name of a host that a rule names', async () => {
  const origin = await site((request, response) => response.end(request.headers.host))
  const proxy = await serving('text/plain', 'from the proxy')
  proxy.server.on('connect', (request, socket) => {
    proxy.seen.push(`CONNECT ${request.url}`)
    socket.write('HTTP/1.1 200 OK\r\n\r\n')
    const onward = connect(origin.port, '127.0.0.1').on('error', () => undefined)
    socket.on('error', () => undefined)
    socket.pipe(onward).pipe(socket)
  })
  const url = `http://localhost:${origin.port}/a`
  const env = { HTTP_PROXY: proxy.url }

  expect(String((await get(url, { env })).bytes)).toBe('from the proxy')
  playPublic()
  expect(String((await get(url, { env, ...guarded })).bytes)).toBe(`localhost:${origin.port}`)
  expect(proxy.seen).toEqual([url, `CONNECT 127.0.0.1:${origin.port}`])
})

test.for([
  { isGuarded: false, isProxied: false },
  { isGuarded: false, isProxied: true },
  { isGuarded: true, isProxied: false },
  { isGuarded: true, isProxied: true },
])('TLS keeps the name of the host, and HTTP/1.1: %j', async ({ isGuarded, isProxied }) => {
  const { url, tunnels } = await secureSite(({ socket, httpVersion }, response) =>
    response.end(`${(socket as TLSSocket).servername} ${httpVersion}`),
  )
  if (isGuarded) playPublic()
  const env = isProxied ? { HTTPS_PROXY: url } : {}
  const { bytes } = await get(url, { env, ...(isGuarded && guarded) })
  expect(String(bytes)).toBe('localhost 1.1')
  expect(tunnels).toHaveLength(Number(isProxied))
})

test('redirects are bounded, stay on the web, and leave headers behind', async () => {
  await expect(get((await redirecting('/again')).url)).rejects.toThrow('more than 10 redirects')
  await expect(get((await redirecting('data:,x')).url)).rejects.toThrow('not an http or https URL')

  const other = await site((request, response) => response.end(request.headers['x-key'] ?? 'none'))
  const headers = { 'x-key': 'mine' }
  expect(String((await get(other.url, { headers })).bytes)).toBe('mine')
  const moved = await get((await redirecting(`${other.url}/b`)).url, { headers })
  expect([moved.url, String(moved.bytes)]).toEqual([`${other.url}/b`, 'none'])
})

test.for([
  ['gzip', gzipSync],
  ['br', brotliCompressSync],
] as const)('the size limit counts %s bodies unpacked', async ([coding, pack]) => {
  const { url } = await site((request, response) => {
    const body = Buffer.alloc(Number(request.url?.slice(1)), 'a')
    response.writeHead(200, { 'content-encoding': coding }).end(pack(body))
  })
  const bytes = Buffer.alloc(1000, 'a')
  expect(await get(`${url}/1000`)).toMatchObject({ bytes, truncated: false })
  expect(await get(`${url}/500000`)).toMatchObject({ bytes, truncated: true })
})

test('a stall is an error before the body, and a cut within it', async () => {
  const { url } = await site((request, response) => {
    if (request.url === '/head') response.flushHeaders()
    if (request.url === '/body') response.write('so far')
  })
  const [none, head, body] = await Promise.allSettled(
    ['/', '/head', '/body'].map((path) => get(url + path, { timeoutSeconds: 1 })),
  )
  const late = { reason: { message: expect.stringContaining('no answer within 1 s') } }
  expect([none, head]).toMatchObject([late, late])
  expect(body).toMatchObject({ value: { bytes: Buffer.from('so far'), truncated: true } })
})

test('an abort hangs up and throws its reason', async () => {
  const { url, server } = await site((_, response) => response.write('so far'))
  const stop = new AbortController()
  const result = get(url, { signal: stop.signal }).catch((error: unknown) => error)
  const [, response] = await once(server, 'request')
  stop.abort('cancelled')
  await once(response, 'close')
  expect(await result).toBe('cancelled')
})

test('a bad status and a broken body say what happened', async () => {
  const { url } = await site((request, response) => {
    if (request.url === '/cut') response.write('half', () => response.destroy())
    else response.writeHead(429, { 'content-type': 'application/json' }).end('{"wait":5}')
  })
  await expect(get(url)).rejects.toThrow('HTTP 429 Too Many Requests: {"wait":5}')
  await expect(get(`${url}/cut`)).rejects.toThrow('Could not fetch from 127.0.0.1')
})
