import { once } from 'node:events'
import type { Server as HttpServer } from 'node:http'
import type { AddressInfo } from 'node:net'
import { messageOf } from '../definitions/error.ts'
import { CliError, codeOf } from './exit.ts'

/** Gives the URL at which this machine reaches the server. */
export async function listen(
  http: HttpServer,
  { host, port }: { host: string; port: number },
): Promise<string> {
  try {
    await once(http.listen({ host, port, backlog: 4096 }), 'listening')
  } catch (error) {
    const why = codeOf(error) === 'EADDRINUSE' ? 'it is already in use' : messageOf(error)
    throw new CliError(
      'cannot_listen',
      `Cannot listen on port ${port} of ${host}: ${why}. Choose another with --port, or 0 for any.`,
    )
  }
  const reachable = host === '0.0.0.0' || host === '::' ? '127.0.0.1' : host
  const name = reachable.includes(':') ? `[${reachable}]` : reachable
  return `http://${name}:${(http.address() as AddressInfo).port}`
}
