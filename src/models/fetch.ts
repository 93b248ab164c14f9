// A `fetch` for model calls, straight on undici's dispatcher. It has no web streams and no Headers,
// which cost more than the rest of a call, and it never follows a redirect, so no key travels on.
import type { IncomingHttpHeaders } from 'node:http'
import { type Dispatcher, EnvHttpProxyAgent } from 'undici'
import { HTTP1_ONLY } from '../definitions/http.ts'

/** Above the longest replies, even with a stream's framing around each token. */
const MAX_RESPONSE_MB = 64

export interface Target {
  origin: string
  path: string
  headers: Record<string, string>
}

export interface LeanRequest {
  body: Uint8Array
  signal: AbortSignal
  /** For the whole exchange. A server that trickles keep-alive bytes cannot extend it. */
  timeoutSeconds: number
  /** Takes an event stream in place of `text`, and returns true once it needs no more. */
  onEvents(bytes: Buffer): boolean
}

/** As much of a `Response` as the SDK reads. The body has already arrived. */
export interface LeanResponse {
  ok: boolean
  status: number
  headers: Map<string, string>
  text(): Promise<string>
}

/** The connection closed before any response began, as an idle one does when it is reused too late. */
export class DroppedConnection extends Error {}

const DROP_CODES = new Set(['ECONNRESET', 'EPIPE', 'UND_ERR_SOCKET'])
const HEADERS_READ = ['location', 'retry-after', 'retry-after-ms']
export const MAX_TIMER_MS = 2 ** 31 - 1

export function createDispatcher(env: NodeJS.ProcessEnv): Dispatcher {
  return new EnvHttpProxyAgent({
    ...HTTP1_ONLY,
    // An empty string keeps undici from falling back on this process's own environment.
    httpProxy: env.http_proxy ?? env.HTTP_PROXY ?? '',
    httpsProxy: env.https_proxy ?? env.HTTPS_PROXY ?? '',
    noProxy: env.no_proxy ?? env.NO_PROXY ?? '',
    // Many proxies allow CONNECT to port 443 only. HTTPS is tunnelled whatever this says.
    proxyTunnel: false,
    // Long enough to outlast most tool calls, which saves the next iteration a TLS handshake.
    keepAliveTimeout: 30_000,
  })
}

export function leanFetch(
  dispatcher: Dispatcher,
  { origin, path, headers }: Target,
  request: LeanRequest,
): Promise<LeanResponse> {
  const { body } = request
  return new Promise((resolve, reject) => {
    request.signal.throwIfAborted()
    dispatcher.dispatch(
      // Zero turns off undici's own limits, which would end a slow model's call at 300 s.
      { origin, path, method: 'POST', headers, body, headersTimeout: 0, bodyTimeout: 0 },
      new Exchange(request, resolve, reject),
    )
  })
}

class Exchange implements Dispatcher.DispatchHandler {
  readonly #request: LeanRequest
  readonly #resolve: (response: LeanResponse) => void
  readonly #reject: (error: Error) => void
  readonly #deadline: NodeJS.Timeout
  readonly #onAbort = () => this.#giveUp(new Error('the call was aborted'))

  #controller: Dispatcher.DispatchController | undefined
  #givenUp: Error | undefined
  #status = 0
  #headers: IncomingHttpHeaders = {}
  #isStream = false
  #received = 0
  readonly #chunks: Buffer[] = []

  constructor(
    request: LeanRequest,
    resolve: (response: LeanResponse) => void,
    reject: (error: Error) => void,
  ) {
    this.#request = request
    this.#resolve = resolve
    this.#reject = reject
    this.#deadline = setTimeout(
      () => this.#giveUp(new Error(`no complete reply within ${request.timeoutSeconds} s`)),
      Math.min(request.timeoutSeconds * 1000, MAX_TIMER_MS),
    )
    request.signal.addEventListener('abort', this.#onAbort)
  }

  /** Comes only once there is a connection, by when the caller may have gone. */
  onRequestStart(controller: Dispatcher.DispatchController): void {
    this.#controller = controller
    if (this.#givenUp) controller.abort(this.#givenUp)
  }

  onResponseStart(_: unknown, status: number, headers: IncomingHttpHeaders): void {
    this.#status = status
    this.#headers = headers
    this.#isStream = status < 300 && /event-stream/i.test(String(headers['content-type']))
  }

  onResponseData(_: unknown, bytes: Buffer): void {
    this.#received += bytes.length
    if (this.#received > MAX_RESPONSE_MB * 1024 * 1024) {
      this.#giveUp(new Error(`the response is larger than ${MAX_RESPONSE_MB} MB`))
    } else if (!this.#isStream) this.#chunks.push(bytes)
    // The rest is left to drain, under the same deadline, so that the connection can be reused.
    else if (this.#request.onEvents(bytes)) this.#respond()
  }

  onResponseEnd(): void {
    clearTimeout(this.#deadline)
    this.#respond()
  }

  onResponseError(_: unknown, error: NodeJS.ErrnoException): void {
    const isDrop = this.#status === 0 && DROP_CODES.has(error.code ?? '')
    this.#fail(isDrop ? new DroppedConnection(error.message) : error)
  }

  #respond(): void {
    this.#request.signal.removeEventListener('abort', this.#onAbort)
    const headers = new Map<string, string>()
    for (const name of HEADERS_READ) {
      const value = this.#headers[name]
      if (typeof value === 'string') headers.set(name, value)
    }
    const text = async () => Buffer.concat(this.#chunks).toString()
    this.#resolve({ ok: this.#status < 300, status: this.#status, headers, text })
  }

  #giveUp(error: Error): void {
    this.#givenUp = error
    this.#fail(error)
    this.#controller?.abort(error)
  }

  #fail(error: Error): void {
    clearTimeout(this.#deadline)
    this.#request.signal.removeEventListener('abort', this.#onAbort)
    this.#reject(error)
  }
}
