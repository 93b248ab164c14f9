// The `openai` client for one model's settings, with what never changes worked out once.
//
// Left to itself the SDK builds the URL and several Headers objects on every call, and adds OPENAI_*
// variables from the process to them, whatever the base URL. The overrides below avoid both.
import OpenAI, { APIError } from 'openai'
import { VERSION } from 'openai/version'
import type { Dispatcher } from 'undici'
import type { Model } from '../definitions/model.ts'
import {
  leanFetch,
  MAX_TIMER_MS,
  type LeanRequest,
  type LeanResponse,
  type Target,
} from './fetch.ts'
import { originOf } from './message.ts'

type Built = Awaited<ReturnType<OpenAI['buildRequest']>>

/** A response with an error status. The SDK's own errors drop any body that has no `error` key. */
export class StatusError extends APIError<number, Headers> {
  /** JSON, or text if it is not JSON. */
  readonly body: unknown

  constructor(status: number, body: unknown, headers: Headers) {
    super(status, undefined, undefined, headers)
    this.body = body
  }
}

export class Endpoint extends OpenAI {
  /** What this endpoint's replies are marked with. */
  readonly origin: string
  readonly #dispatcher: Dispatcher
  readonly #target: Target

  constructor(model: Model, dispatcher: Dispatcher) {
    // The SDK insists on a key. This one is never sent.
    super({ baseURL: model.base_url, apiKey: 'unused', maxRetries: 0, logLevel: 'off' })
    const { origin, pathname, search } = new URL(model.base_url)
    const path = `${pathname.replace(/(?<!\/)\/+$/, '')}/chat/completions${search}`
    this.origin = originOf(model)
    this.#dispatcher = dispatcher
    this.#target = { origin, path, headers: headersFor(model) }
  }

  /** Rejects with a `StatusError`, or with the SDK's connection or abort error. */
  async send(call: LeanRequest): Promise<LeanResponse> {
    const response = await this.post('/chat/completions', { body: call }).asResponse()
    return response as unknown as LeanResponse
  }

  override async buildRequest({ body }: { body?: unknown }): Promise<Built> {
    const req = { method: 'POST', body } as Built['req']
    return { url: this.baseURL, timeout: MAX_TIMER_MS, req }
  }

  /** `leanFetch` keeps the time and watches the signal, for the body as well as for the headers. */
  override fetchWithTimeout(_url: unknown, init: RequestInit | undefined): Promise<Response> {
    const request = init?.body as unknown as LeanRequest
    return leanFetch(this.#dispatcher, this.#target, request) as unknown as Promise<Response>
  }

  protected override makeStatusError(
    status: number,
    json: unknown,
    text: string | undefined,
    headers: Headers,
  ): APIError {
    return new StatusError(status, json ?? text, headers)
  }
}

function headersFor({ api_key: key, headers }: Model): Record<string, string> {
  const given = Object.entries(headers).map(([name, value]) => [name.toLowerCase(), value] as const)
  return {
    accept: 'application/json',
    'accept-encoding': 'identity',
    'content-type': 'application/json',
    'user-agent': `OpenAI/JS ${VERSION}`,
    ...(key && { authorization: `Bearer ${key.trim()}` }),
    ...Object.fromEntries(given),
  }
}
