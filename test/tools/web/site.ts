import { once } from 'node:events'
import { createServer, type RequestListener } from 'node:http'
import type { AddressInfo } from 'node:net'
import { onTestFinished } from 'vitest'

/** A server on loopback for the length of a test. */
export async function site(listener: RequestListener) {
  const seen: string[] = []
  const server = createServer((request, response) => {
    seen.push(request.url ?? '')
    listener(request, response)
  })
  await once(server.listen(0, '127.0.0.1'), 'listening')
  onTestFinished(() => server.close().closeAllConnections())
  const { port } = server.address() as AddressInfo
  return { server, seen, port, url: `http://127.0.0.1:${port}` }
}

export function serving(type: string, body: string | Buffer) {
  return site((_, response) => response.writeHead(200, { 'content-type': type }).end(body))
}

export function redirecting(location: string) {
  return site((_, response) => response.writeHead(302, { location }).end())
}

export const PNG = Buffer.from('89504e470d0a1a0a0000000d49484452', 'hex')
