// Reads the proxy variables. undici can do that too, but does not tell which way it chose, and the
// address guard has to know.

/** The proxy that requests to `url` go through, if any. */
export function proxyFor(url: URL, env: NodeJS.ProcessEnv): string | undefined {
  const isSecure = url.protocol === 'https:'
  const plain = env.http_proxy ?? env.HTTP_PROXY
  const proxy = isSecure ? (env.https_proxy ?? env.HTTPS_PROXY) || plain : plain
  if (!proxy) return undefined

  const names = [url.hostname, `${url.hostname}:${url.port || (isSecure ? 443 : 80)}`]
  const isExempt = (env.no_proxy ?? env.NO_PROXY ?? '')
    .toLowerCase()
    .split(/[\s,]+/)
    .map((entry) => entry.replace(/^\*?\./, ''))
    .filter(Boolean)
    .some(
      (entry) =>
        entry === '*' ||
        names.some((name) => name === entry || name === `[${entry}]` || name.endsWith(`.${entry}`)),
    )
  if (isExempt) return undefined
  return proxy.includes('://') ? proxy : `http://${proxy}`
}
