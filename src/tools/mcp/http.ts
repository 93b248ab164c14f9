// A server behind a URL. The SDK's transports leave a call waiting for ever when its stream breaks,
// and do not tell a request that was turned away from one that may have run. This adds both.
import { setTimeout as delay } from 'node:timers/promises'
import { SSEClientTransport, SseError } from '@modelcontextprotocol/sdk/client/sse.js'
import { StreamableHTTPClientTransport } from '@modelcontextprotocol/sdk/client/streamableHttp.js'
import type { FetchLike, Transport } from '@modelcontextprotocol/sdk/shared/transport.js'
import { ErrorCode, isJSONRPCRequest } from '@modelcontextprotocol/sdk/types.js'
import { fetch, type RequestInit } from 'undici'
import { reasonOf } from '../web/download.ts'
import { openRoute } from '../web/route.ts'
import type { Endpoint } from './target.ts'
import { watched } from './watched.ts'

const GOODBYE_MS = 1000
const COMPLAINT_CHARS = 300
const CONNECTING = /^(connect|getaddrinfo)$/

/** The server did not take the request, so nothing ran. */
export class Refused extends Error {
  /** The server may just have forgotten the session, as it does when it restarts. */
  readonly mayBeStale: boolean

  constructor(message: string, mayBeStale = false) {
    super(message)
    this.mayBeStale = mayBeStale
  }
}

/** The `data` of the error that stands in for a reply whose stream broke. No server can send it. */
export const STREAM_BROKE = Symbol('stream broke')

export function httpTransport({ type, url, headers }: Endpoint, env: NodeJS.ProcessEnv) {
  const { dispatcher } = openRoute(url, env)

  const send: FetchLike = async (to, init) => {
    const response = await fetch(to, { ...(init as RequestInit), dispatcher }).catch(explain)
    return response as unknown as Response
  }

  const post: FetchLike = async (to, init) => {
    const response = await send(to, init)
    const { status, body } = response
    if (status >= 400 && status < 500) {
      const complaint = (await response.text()).slice(0, COMPLAINT_CHARS)
      throw new Refused(`HTTP ${status} ${complaint}`.trim(), status === 400 || status === 404)
    }
    if (!body || !response.headers.get('content-type')?.includes('event-stream')) return response
    const request: unknown = JSON.parse(init?.body as string)
    if (!isJSONRPCRequest(request)) return response
    const error = { code: ErrorCode.ConnectionClosed, message: 'no reply', data: STREAM_BROKE }
    // If the reply did come, the client ignores this second one.
    const onEnd = () => transport.onmessage?.({ jsonrpc: '2.0', id: request.id, error })
    return new Response(watched(body, onEnd), response)
  }

  /** A stream that cannot be resumed takes with it the replies that were still to come. */
  const resume: FetchLike = async (to, init) => {
    const response = await send(to, init).catch(() => Response.error())
    if (!response.ok) void transport.close()
    return response
  }

  const watchful: FetchLike = (to, init) => {
    if (init?.method === 'POST') return post(to, init)
    return new Headers(init?.headers).has('last-event-id') ? resume(to, init) : send(to, init)
  }

  const options = { fetch: watchful, requestInit: { headers } }
  const transport: Transport =
    type === 'sse'
      ? new SSEClientTransport(url, options)
      : new StreamableHTTPClientTransport(url, options)
  // Left alone, an event source would reconnect, to a new session that nobody has initialised.
  transport.onerror = (error) => {
    if (error instanceof SseError) setImmediate(() => void transport.close())
  }

  async function close(): Promise<void> {
    if (transport instanceof StreamableHTTPClientTransport) {
      const goodbye = transport.terminateSession().catch(() => undefined)
      await Promise.race([goodbye, delay(GOODBYE_MS, undefined, { ref: false })])
    }
    await transport.close()
    await dispatcher.destroy()
  }
  return { transport, close }
}

/** `fetch` says only "fetch failed", and keeps the reason in the cause. */
function explain(error: Error): never {
  if (!(error.cause instanceof Error)) throw error
  const first: unknown = error.cause instanceof AggregateError ? error.cause.errors[0] : error.cause
  const { syscall = '', code } = first as NodeJS.ErrnoException
  const neverSent = CONNECTING.test(syscall) || code === 'UND_ERR_CONNECT_TIMEOUT'
  throw neverSent ? new Refused(reasonOf(first)) : new Error(reasonOf(first))
}
