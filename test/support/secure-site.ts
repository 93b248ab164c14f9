import { execFileSync } from 'node:child_process'
import { once } from 'node:events'
import type { IncomingMessage, RequestListener } from 'node:http'
import { createSecureServer, Http2ServerRequest } from 'node:http2'
import { type AddressInfo, connect, type Socket } from 'node:net'
import { getCACertificates, setDefaultCACertificates } from 'node:tls'
import { onTestFinished } from 'vitest'

const ISSUE =
  'req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -days 1 -keyout - ' +
  '-subj /CN=localhost -addext subjectAltName=DNS:localhost,IP:127.0.0.1'

/**
 * A trusted server on loopback for the length of a test. Like most on the internet, it prefers
 * HTTP/2 and also speaks HTTP/1.1. It serves as a proxy too, with tunnels that lead to itself.
 */
export async function secureSite(listener: RequestListener) {
  const pem = execFileSync('openssl', ISSUE.split(' '), { encoding: 'utf8', stdio: 'pipe' })
  const cert = pem.slice(pem.indexOf('-----BEGIN CERTIFICATE'))
  const trusted = getCACertificates()
  setDefaultCACertificates([cert, ...trusted])

  const sockets: Socket[] = []
  const tunnels: unknown[] = []
  const server = createSecureServer({ key: pem, cert, allowHTTP1: true }, listener as never)
  await once(server.listen(0, '127.0.0.1'), 'listening')
  const { port } = server.address() as AddressInfo
  server.on('connection', (socket: Socket) => sockets.push(socket))
  server.on('connect', (request: IncomingMessage, socket: Socket) => {
    tunnels.push(request.url)
    socket.write('HTTP/1.1 200 OK\r\n\r\n')
    const onward = connect(port, '127.0.0.1').on('error', () => undefined)
    socket.on('error', () => undefined)
    socket.pipe(onward).pipe(socket)
  })
  onTestFinished(() => {
    setDefaultCACertificates(trusted)
    server.close()
    for (const socket of sockets) socket.destroy()
  })
  return { port, tunnels, url: `https://localhost:${port}` }
}

/** Under HTTP/2, a request's `socket` stands only for its own stream. */
export function cutConnection(request: IncomingMessage | Http2ServerRequest): void {
  if (request instanceof Http2ServerRequest) request.stream.session?.destroy()
  else request.socket.destroy()
}
