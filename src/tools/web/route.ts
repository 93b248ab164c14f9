// The address guard. A name is resolved once and the connection is made to the very addresses that
// were checked, so a second answer from DNS cannot lead anywhere else.
import type { LookupAddress } from 'node:dns'
import { lookup } from 'node:dns/promises'
import { Agent, type Dispatcher, ProxyAgent } from 'undici'
import { HTTP1_ONLY } from '../../definitions/http.ts'
import { isPublic } from './address.ts'
import { proxyFor } from './proxy.ts'

/** The way to one URL. Whoever asked for it destroys the dispatcher. */
export interface Route {
  dispatcher: Dispatcher
  /** What to connect to. The `Host` header, and with it the TLS name, stays that of the URL. */
  origin: string
}

/** For a host that the user chose: it may be anywhere, and a proxy may resolve its name. */
export function openRoute(url: URL, env: NodeJS.ProcessEnv): Route {
  const uri = proxyFor(url, env)
  // The caller sets the time limit; undici's own would end a slow reply at 300 s.
  const patient = { ...HTTP1_ONLY, headersTimeout: 0, bodyTimeout: 0 }
  // Many proxies allow CONNECT to port 443 only. HTTPS is tunnelled whatever this says.
  const dispatcher = uri
    ? new ProxyAgent({ ...patient, uri, proxyTunnel: false })
    : new Agent(patient)
  return { dispatcher, origin: url.origin }
}

/** Throws unless every address of the host is public. */
export async function publicRoute(url: URL, env: NodeJS.ProcessEnv): Promise<Route> {
  const uri = proxyFor(url, env)
  const addresses = await publicAddresses(url.hostname, uri !== undefined)
  if (uri === undefined) {
    const dispatcher = new Agent({
      ...HTTP1_ONLY,
      connect: { autoSelectFamily: true, lookup: (_, __, answer) => answer(null, addresses) },
    })
    return { dispatcher, origin: url.origin }
  }
  // Given the name, the proxy would resolve it again. It gets a tunnel to the address instead.
  const pinned = new URL(url.origin)
  const { address, family } = addresses.reduce((best, it) => (it.family < best.family ? it : best))
  pinned.hostname = family === 6 ? `[${address}]` : address
  const dispatcher = new ProxyAgent({ ...HTTP1_ONLY, uri, proxyTunnel: true })
  return { dispatcher, origin: pinned.origin }
}

async function publicAddresses(host: string, isProxied: boolean): Promise<LookupAddress[]> {
  const rule = `the permission rule web_fetch(domain:${host})`
  // A literal comes back as it is.
  const addresses = await lookup(host.replace(/^\[|\]$/g, ''), { all: true }).catch(
    (error: NodeJS.ErrnoException) => {
      const advice = isProxied ? `; only under ${rule} is it left to the proxy` : ''
      throw new Error(`the name was not found (${error.code})${advice}`)
    },
  )
  const inner = addresses.find(({ address }) => !isPublic(address))
  if (inner) throw new Error(`${inner.address} is not a public address, so it needs ${rule}`)
  return addresses
}
