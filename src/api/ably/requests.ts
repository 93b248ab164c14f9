// From a `request` message to its `response`. Ably has checked the sender: whoever may publish on
// the channel may use the whole API.
import { hash } from 'node:crypto'
import { Type, type Static } from 'typebox'
import { canonicalJson, isObject, parseJson } from '../../definitions/json.ts'
import { LONGEST_REQUEST_AGE_MS, type AblySettings } from '../../definitions/remote.ts'
import { RequestError } from '../../runtime/error.ts'
import { receive, recordReply } from '../../runtime/receipts.ts'
import { refusal, replyTo } from '../errors.ts'
import { check, dispatch, type Host, type Reply, type Route } from '../route.ts'
import { routes } from '../routes/index.ts'
import { match, type Match } from './match.ts'
import type { Fitted, Pages } from './pages.ts'
import { sizeOf } from './size.ts'

const Request = Type.Object({
  requestId: Type.String({
    pattern: '^[ -~]{1,200}$',
    patternErrorMessage: 'must be 1 to 200 printable ASCII characters',
  }),
  sentAt: Type.Union([Type.Number(), Type.String()]),
  method: Type.String(),
  path: Type.String({ pattern: '^/', patternErrorMessage: 'must start with /' }),
  body: Type.Optional(Type.Unknown()),
})
type Request = Static<typeof Request>

export type Limits = Pick<AblySettings, 'requestTimeout' | 'maxRequestAge'>

/** A request dated as far ahead as any settings allow stays fresh for this long. */
const RECEIPT_MS = 2 * LONGEST_REQUEST_AGE_MS
const LONGEST_ECHOED_ID_BYTES = 512

export class Requests {
  readonly #host: Host
  readonly #limits: Limits
  readonly #pages: Pages
  readonly #table: Route[]
  /** The latest delivery of each request that is being carried out. */
  readonly #underway = new Map<string, Promise<unknown>>()

  constructor(host: Host, limits: Limits, pages: Pages) {
    this.#host = host
    this.#limits = limits
    this.#pages = pages
    this.#table = [...routes, pages.route]
  }

  /** Never rejects. Nothing, for a message with no id to answer to. */
  async answer(data: unknown): Promise<object | undefined> {
    const message = typeof data === 'string' ? strictly(data) : data
    const requestId = isObject(message) ? message.requestId : undefined
    if (typeof requestId !== 'string' || sizeOf(requestId) > LONGEST_ECHOED_ID_BYTES) {
      this.#host.runtime.log.warn('an ably request has no requestId')
      return undefined
    }
    return { requestId, ...(await this.#fitted(() => this.#serve(message))) }
  }

  /** Resolves once every change that has begun has its reply on record. */
  async idle(): Promise<void> {
    await Promise.allSettled(this.#underway.values())
  }

  async #serve(message: unknown): Promise<Reply> {
    const request = check<Request>(Request, message, 'request')
    const age = this.#host.runtime.engine.clock.now() - sentAt(request)
    const { maxRequestAge } = this.#limits
    if (Math.abs(age) > maxRequestAge) {
      const when = `${Math.abs(age)} ms ${age > 0 ? 'ago' : 'from now'}`
      return refusal('stale_request', `It is dated ${when}, and the limit is ${maxRequestAge} ms.`)
    }
    const found = match(this.#table, request.method.toUpperCase(), request.path)
    if ('refused' in found) return found.refused
    if (found.target.method === 'GET') return this.#dispatch(found, request.body)
    return this.#inTurn(request.requestId, () => this.#once(found, request))
  }

  /** A repeat waits for the delivery before it, and then finds that one's reply. */
  async #inTurn(requestId: string, work: () => Promise<Reply>): Promise<Reply> {
    const turn = Promise.resolve(this.#underway.get(requestId)).then(work, work)
    this.#underway.set(requestId, turn)
    try {
      return await turn
    } finally {
      if (this.#underway.get(requestId) === turn) this.#underway.delete(requestId)
    }
  }

  async #once(found: Match, { requestId, body }: Request): Promise<Reply> {
    const { runtime } = this.#host
    // Before the receipt, so that the next server takes the request as new.
    if (runtime.listeners.closed) return refusal('shutting_down', 'The server is shutting down.')
    const key = `ably:${requestId}`
    const { method, path } = found.target
    const fingerprint = hash('sha256', canonicalJson([method, path, found.params, body]))
    const standing = await receive<Fitted>(runtime, { key, fingerprint }, RECEIPT_MS)
    if (standing.kind === 'answered') return standing.reply
    if (standing.kind === 'unknown') {
      return refusal(
        'outcome_unknown',
        'The server stopped while it had this request. If it had no effect, send it with a new id.',
      )
    }
    const reply = await this.#fitted(() => this.#dispatch(found, body, key))
    // The caller should hear what happened even if a repeat will not.
    await recordReply(runtime, key, reply).catch(runtime.engine.report)
    return reply
  }

  async #dispatch({ target, params, query }: Match, body: unknown, idempotencyKey?: string) {
    const { clock } = this.#host.runtime.engine
    // Nobody hangs up on a channel, so the time-out does it for them.
    const timeout = new AbortController()
    const cancel = clock.at(clock.now() + this.#limits.requestTimeout, () => timeout.abort())
    try {
      const { signal } = timeout
      return await dispatch(this.#host, target, { params, query, body, idempotencyKey, signal })
    } finally {
      cancel()
    }
  }

  async #fitted(work: () => Promise<Reply>): Promise<Fitted> {
    try {
      return this.#pages.fit(await work())
    } catch (error) {
      return this.#pages.fit(replyTo(error, this.#host))
    }
  }
}

/** Some clients publish JSON as text. */
function strictly(text: string): unknown {
  const { value, mistake } = parseJson(text)
  return mistake ? undefined : value
}

function sentAt(request: Request): number {
  const time = new Date(request.sentAt).getTime()
  if (!Number.isNaN(time)) return time
  throw new RequestError('invalid_request', 'sentAt must be ISO 8601, or milliseconds since 1970.')
}
