// One client for every OpenAI-compatible server. It makes one call and says what came of it;
// waiting and trying again belong to the engine, where they survive a restart.
import { APIConnectionError } from 'openai'
import pRetry from 'p-retry'
import type { Dispatcher } from 'undici'
import type { Model } from '../definitions/model.ts'
import { type Completion, completionOf } from './completion.ts'
import { Endpoint, StatusError } from './endpoint.ts'
import { type Fault, fault, faultOf, retryAfterMs } from './fault.ts'
import { createDispatcher, DroppedConnection } from './fetch.ts'
import { fieldsOf, parseJson, stringOf } from './json.ts'
import { type OnText, ReplyStream } from './stream.ts'

export type { Completion }

export interface CallOptions {
  signal: AbortSignal
  onText?: OnText
}

/** A stale connection fails at once. One that fails later may have had the model working. */
const QUICK_MS = 300

const MAX_MESSAGE = 1000
/** Anything shorter is a placeholder, and to hide it would garble ordinary words. */
const MIN_SECRET = 12

export class ModelClient {
  readonly #env: NodeJS.ProcessEnv
  readonly #endpoints = new WeakMap<Model, Endpoint>()
  /** Made at the first call, so that a mistyped proxy fails that call and not the whole process. */
  #dispatcher: Dispatcher | undefined

  /** `env` is read for the proxy variables and for nothing else. */
  constructor(env: NodeJS.ProcessEnv) {
    this.#env = env
  }

  /** Rejects only when `signal` aborts, and then with its reason. */
  async complete(model: Model, body: Uint8Array, options: CallOptions): Promise<Completion> {
    let completion: Completion
    try {
      completion = await this.#call(model, body, options)
    } catch (error) {
      options.signal.throwIfAborted()
      completion = faultFrom(error, model)
    }
    return completion.kind === 'fault' ? fitToShow(completion, model) : completion
  }

  /** Calls that are still in flight end as passing faults. */
  async close(): Promise<void> {
    await this.#dispatcher?.destroy()
  }

  async #call(
    model: Model,
    body: Uint8Array,
    { signal, onText }: CallOptions,
  ): Promise<Completion> {
    const endpoint = this.#endpoint(model)
    // The response says whether it is a stream: servers do not always do as they were asked.
    let stream: ReplyStream | undefined
    const onEvents = (bytes: Buffer) =>
      (stream ??= new ReplyStream(endpoint.origin, onText)).write(bytes)
    const call = { body, signal, timeoutSeconds: model.timeoutSeconds, onEvents }

    try {
      const response = await retryDrops(() => endpoint.send(call))
      const text = await response.text()
      if (text.startsWith('data:')) onEvents(Buffer.from(text))
      if (stream) return stream.completion()
      return completionOf(response.status, parseJson(text) ?? text, endpoint.origin)
    } catch (error) {
      // The reply is whole and paid for, even if the connection broke before the stream's last line.
      if (stream?.isFinished && !signal.aborted) return stream.completion()
      throw error
    }
  }

  #endpoint(model: Model): Endpoint {
    const dispatcher = (this.#dispatcher ??= createDispatcher(this.#env))
    return this.#endpoints.getOrInsertComputed(model, () => new Endpoint(model, dispatcher))
  }
}

/** The first attempt stays outside p-retry, whose set-up every call would otherwise pay for. */
function retryDrops<T>(send: () => Promise<T>): Promise<T> {
  const start = performance.now()
  const wasStale = (error: Error) =>
    error.cause instanceof DroppedConnection && performance.now() - start < QUICK_MS
  return send().catch((first: Error) => {
    if (!wasStale(first)) throw first
    return pRetry(send, { retries: 1, minTimeout: 20, shouldRetry: ({ error }) => wasStale(error) })
  })
}

function faultFrom(error: unknown, model: Model): Fault {
  if (error instanceof StatusError) {
    const { status, body, headers } = error
    if (status < 400) {
      const place = headers.get('location') ?? 'another address'
      return fault('rejected', `base_url redirects to ${place}; name that address itself`, status)
    }
    const found = faultOf(status, body)
    const wait = retryAfterMs(headers, Date.now())
    return wait === undefined ? found : { ...found, retryAfterMs: wait }
  }

  const cause = fieldsOf(error instanceof APIConnectionError ? (error.cause ?? error) : error)
  const reason = stringOf(cause.message) || stringOf(cause.code)
  if (cause.code === 'ERR_INVALID_URL' || cause.code === 'UND_ERR_INVALID_ARG') {
    return fault('rejected', `check base_url, api_key, headers and the proxy variables: ${reason}`)
  }
  return fault('passing', `${URL.parse(model.base_url)?.host}: ${reason}`)
}

/** One bounded line. Providers quote keys back, so those go first, while they are still whole. */
function fitToShow(found: Fault, model: Model): Fault {
  const secrets = [model.api_key ?? '', ...Object.values(model.headers)]
    .map((value) => value.replace(/^(Bearer|Basic) /i, '').trim())
    .filter((value) => value.length >= MIN_SECRET)
  const line = secrets
    .reduce((text, secret) => text.replaceAll(secret, '[redacted]'), found.message)
    .replace(/[\s\p{Cc}]+/gu, ' ')
  const message = line.length > MAX_MESSAGE ? `${line.slice(0, MAX_MESSAGE - 1)}…` : line
  return { ...found, message }
}
