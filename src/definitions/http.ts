import { Pool } from 'undici'

/**
 * Options for undici's dispatchers, which would otherwise agree on HTTP/2 with a server or a proxy.
 * There all calls share a connection, so its loss fails every one of them. A call that times out on
 * a dead connection leaves it to the next, and `destroy` misses a call once the server has sent GOAWAY.
 */
export const HTTP1_ONLY = {
  allowH2: false,
  // For the way to a proxy. `proxyTls` could say the same, but would have a SOCKS proxy greeted in TLS.
  clientFactory: (proxy: URL) => new Pool(proxy, { allowH2: false }),
}
