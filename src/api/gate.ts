// Who may talk to the HTTP server. The Host check defeats DNS rebinding, the Origin check keeps
// other sites' pages out, and the secret keeps out everyone else.
import { hash, timingSafeEqual } from 'node:crypto'
import type { IncomingHttpHeaders } from 'node:http'
import { brand } from '../definitions/brand.ts'
import { refusal } from './errors.ts'
import type { Reply } from './route.ts'

export interface GateOptions {
  secret: string
  /** The address that the server listens on. */
  host: string
  allowedHosts: string[]
  allowedOrigins: string[]
}

const LOCAL_HOSTS = ['localhost', '127.0.0.1', '[::1]']

export class Gate {
  readonly #secret: Buffer
  readonly #hosts: Set<string>
  readonly #origins: Set<string>

  constructor({ secret, host, allowedHosts, allowedOrigins }: GateOptions) {
    this.#secret = hash('sha256', secret, 'buffer')
    const hosts = [...LOCAL_HOSTS, host.includes(':') ? `[${host}]` : host, ...allowedHosts]
    this.#hosts = new Set(hosts.map((name) => name.toLowerCase()))
    this.#origins = new Set(allowedOrigins.map((origin) => origin.toLowerCase().replace(/\/$/, '')))
  }

  checkSender({ host = '', origin }: IncomingHttpHeaders): Reply | undefined {
    const name = host.toLowerCase()
    if (!this.#hosts.has(name) && !this.#hosts.has(name.replace(/:\d+$/, ''))) {
      return refusal('host_not_allowed', `The host "${host}" is not listed in server.allowedHosts.`)
    }
    const own = origin === undefined || origin.replace(/^https?:\/\//, '') === name
    if (own || this.listsOrigin(origin)) return undefined
    return refusal(
      'origin_not_allowed',
      `The origin "${origin}" is not listed in server.allowedOrigins.`,
    )
  }

  listsOrigin(origin: string): boolean {
    return this.#origins.has(origin)
  }

  checkSecret(headers: IncomingHttpHeaders): Reply | undefined {
    const bearer = /^Bearer +(\S.*)$/i.exec(headers.authorization ?? '')?.[1]
    const known = [headers[brand.secretHeader.toLowerCase()], bearer].some(
      (given) =>
        typeof given === 'string' && timingSafeEqual(hash('sha256', given, 'buffer'), this.#secret),
    )
    if (known) return undefined
    return refusal(
      'unauthorized',
      `Send the secret as ${brand.secretHeader}, or as a bearer token.`,
    )
  }
}
