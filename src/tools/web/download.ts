// One GET of a URL that someone else chose, bounded in redirects, size and time.
import { STATUS_CODES } from 'node:http'
import { unescape } from 'node:querystring'
import { addAbortSignal, pipeline, type Readable } from 'node:stream'
import { createBrotliDecompress, createUnzip } from 'node:zlib'
import type { Dispatcher } from 'undici'
import { brand, version } from '../../definitions/brand.ts'
import { messageOf } from '../../definitions/error.ts'
import { hostOf } from '../../definitions/rules.ts'
import { untilAborted } from './until-aborted.ts'

const MAX_REDIRECTS = 10
const DEFAULT_TIMEOUT_SECONDS = 30
const REDIRECTS = new Set([301, 302, 303, 307, 308])
const COMPLAINT_BYTES = 500

export interface DownloadOptions {
  signal: AbortSignal
  /** Counted after decompression. */
  maxBytes: number
  /** Holds the proxy variables. */
  env: NodeJS.ProcessEnv
  /** `host` is spelled as in a rule: lower case, IPv6 in brackets, no port and no final dot. */
  mayReachPrivate(host: string): boolean
  mayFollow?(url: string): boolean
  /** Sent to the first URL's origin and to no other. */
  headers?: Record<string, string>
  /** For all of it, redirects included. */
  timeoutSeconds?: number
}

export interface Download {
  /** After redirects. */
  url: string
  /** The header as it came, parameters and all. Empty if there was none. */
  contentType: string
  bytes: Buffer
  /** The body had not ended at `maxBytes`, or when the time ran out. */
  truncated: boolean
}

export class RedirectNotFollowed extends Error {
  readonly target: string

  constructor(from: URL, to: URL) {
    super(`${from.host} redirects to ${to.href}, which was not followed.`)
    this.target = to.href
  }
}

/** Throws an error that a person or a model can act on, for any status but 2xx too. */
export async function download(address: string, options: DownloadOptions): Promise<Download> {
  const { signal, timeoutSeconds = DEFAULT_TIMEOUT_SECONDS } = options
  const first = webUrl(address)
  signal.throwIfAborted()
  const ending = new AbortController()
  const end = () => ending.abort(new Error(`no answer within ${timeoutSeconds} s`))
  const timer = setTimeout(end, timeoutSeconds * 1000)
  signal.addEventListener('abort', end)
  try {
    for (let url = first, redirects = 0; redirects <= MAX_REDIRECTS; redirects++) {
      const headers = url.origin === first.origin ? options.headers : undefined
      const reply = await get(url, { ...options, headers, signal: ending.signal })
        .catch((error: unknown) => {
          throw new Error(`Could not fetch from ${url.host}: ${reasonOf(error)}.`, { cause: error })
        })
        // The caller's own abort is neither a failure of the site nor a body that was cut.
        .finally(() => signal.throwIfAborted())
      if (!(reply instanceof URL)) return reply
      if (options.mayFollow?.(reply.href) === false) throw new RedirectNotFollowed(url, reply)
      url = reply
    }
    throw new Error(`Could not fetch from ${first.host}: more than ${MAX_REDIRECTS} redirects.`)
  } finally {
    clearTimeout(timer)
    signal.removeEventListener('abort', end)
  }
}

export function webUrl(address: string, base?: string): URL {
  const url = URL.parse(address, base)
  if (url && /^https?:$/.test(url.protocol)) return url
  throw new Error(`${JSON.stringify(address)} is not an http or https URL`)
}

/** One request. Gives the body, or the URL that it redirects to. */
async function get(url: URL, options: DownloadOptions): Promise<Download | URL> {
  const { signal, env } = options
  const { openRoute, publicRoute } = await import('./route.ts')
  const { dispatcher, origin } = options.mayReachPrivate(hostOf(url))
    ? openRoute(url, env)
    : await untilAborted(publicRoute(url, env), signal)
  try {
    const path = url.pathname + url.search
    const headers = { ...usualHeaders(url), ...options.headers }
    // undici heeds the signal only once it is connected.
    const request = dispatcher.request({ origin, path, method: 'GET', headers })
    const response = await untilAborted(request, signal)
    // A body that is left unread fails when the dispatcher goes.
    response.body.on('error', () => undefined)

    const status = response.statusCode
    const location = header(response, 'location')
    if (REDIRECTS.has(status) && location) return webUrl(location, url.href)
    if (status >= 300) throw new Error(await complaintIn(response, signal))
    const body = await read(response, options.maxBytes, signal)
    return { url: url.href, contentType: header(response, 'content-type'), ...body }
  } finally {
    void dispatcher.destroy()
  }
}

function usualHeaders({ host, username, password }: URL): Record<string, string> {
  const login = Buffer.from(unescape(`${username}:${password}`)).toString('base64')
  return {
    host,
    accept: '*/*',
    'accept-encoding': 'gzip, br',
    'user-agent': `Mozilla/5.0 (compatible; ${brand.command}/${version})`,
    ...((username || password) && { authorization: `Basic ${login}` }),
  }
}

function header({ headers }: Dispatcher.ResponseData, name: string): string {
  // Header bytes arrive as Latin-1, while a Location that is not ASCII is meant as UTF-8.
  return Buffer.from([headers[name]].flat().at(-1) ?? '', 'latin1').toString()
}

/** The status, and the start of the body where that is a message rather than a page. */
async function complaintIn(response: Dispatcher.ResponseData, signal: AbortSignal) {
  const status = `HTTP ${response.statusCode} ${STATUS_CODES[response.statusCode] ?? ''}`.trim()
  if (!/json|text\/plain/i.test(header(response, 'content-type'))) return status
  const { bytes } = await read(response, COMPLAINT_BYTES, signal)
  return `${status}: ${bytes.toString().trim()}`
}

async function read(response: Dispatcher.ResponseData, maxBytes: number, signal: AbortSignal) {
  const chunks: Buffer[] = []
  let size = 0
  try {
    for await (const chunk of addAbortSignal(signal, unpacked(response))) {
      chunks.push(chunk as Buffer)
      size += (chunk as Buffer).length
      if (size > maxBytes) break
    }
  } catch (error) {
    if (!signal.aborted) throw error
    if (size === 0) throw signal.reason
  }
  const bytes = Buffer.concat(chunks, Math.min(size, maxBytes))
  return { bytes, truncated: size > maxBytes || signal.aborted }
}

function unpacked(response: Dispatcher.ResponseData): Readable {
  const coding = header(response, 'content-encoding').toLowerCase()
  if (!/^(br|deflate|(x-)?gzip)$/.test(coding)) return response.body
  // A failure on either side reaches the reader through the stream that is returned.
  const unpacker = coding === 'br' ? createBrotliDecompress() : createUnzip()
  return pipeline(response.body, unpacker, () => undefined)
}

/** A host with several addresses fails with a list of errors and no message of its own. */
export function reasonOf(error: unknown): string {
  return messageOf(error instanceof AggregateError ? error.errors[0] : error).trim()
}
