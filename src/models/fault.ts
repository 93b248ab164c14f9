// Why a model call failed, in terms of what would help. Providers agree on neither statuses nor
// codes, so their words count too.
import { type Fields, fieldsOf, isFields, parseJson, stringOf } from './json.ts'
import { isOverflow, outputCrowdsWindow, statedWindow } from './overflow.ts'

export interface Fault {
  kind: 'fault'
  /**
   * - `passing`: the same request may work later.
   * - `rejected`: a person must change the settings, or pay.
   * - `overflow`: the request is too long for the model.
   * - `bad_call`: the provider could not use the model's tool call; the model may try again.
   * - `invalid`: refused for another reason, which a shorter request might still cure.
   */
  fault: 'passing' | 'rejected' | 'overflow' | 'bad_call' | 'invalid'
  message: string
  status?: number
  retryAfterMs?: number
  /** The context window in tokens, if an overflow states it. */
  limit?: number
}

const SUMMARY: Record<Fault['fault'], string> = {
  passing: 'The model call failed',
  rejected: 'The provider rejected the key, the account or the model settings',
  overflow: 'The request is too long for the model',
  bad_call: 'The model wrote a tool call that the provider could not use',
  invalid: 'The provider refused the request',
}

export function fault(kind: Fault['fault'], detail: string, status?: number): Fault {
  if (status === undefined) {
    return { kind: 'fault', fault: kind, message: `${SUMMARY[kind]}: ${detail}` }
  }
  const message = `${SUMMARY[kind]} (HTTP ${status}): ${detail}`
  return { kind: 'fault', fault: kind, message, status }
}

/** Reads a response that holds no reply. `body` is its JSON, or its text if it is not JSON. */
export function faultOf(status: number, body: unknown): Fault {
  const error = errorIn(body)
  const said = wordsOf(error).slice(0, MAX_WORDS)
  if (status < 300 && said === '') {
    return fault('passing', `not a chat completion, so check base_url: ${excerpt(body)}`, status)
  }
  const detail = said || excerpt(body)
  const labels = [error.code, error.type, error.status].map(stringOf).join(' ').slice(0, MAX_WORDS)
  const words = `${detail} ; ${labels}`.toLowerCase().replaceAll('_', ' ')
  // An error inside a 200 often carries the status that it would have had.
  const meant = status < 300 ? (statusIn(error) ?? status) : status

  const found = fault(classify(meant, words), detail, status)
  if (found.fault !== 'overflow') return found
  const limit = typeof error.n_ctx === 'number' ? error.n_ctx : statedWindow(words)
  return limit ? { ...found, limit } : found
}

/** Whether leaving out the request's images might cure this. Few providers say so in the same way. */
export function mayBeAboutImages({ fault: kind, message }: Fault): boolean {
  if (kind === 'invalid') return true
  const named = /\bimage|multi-?modal|support vision|vision (input|is not)/i.test(message)
  return named && (kind === 'rejected' || /support/i.test(message))
}

/** How long the provider asks us to wait. Zero asks for nothing, and leaves it to our back-off. */
export function retryAfterMs(headers: Pick<Headers, 'get'>, now: number): number | undefined {
  const after = headers.get('retry-after') ?? ''
  const wait =
    Number(headers.get('retry-after-ms')) ||
    (Number.isNaN(Number(after)) ? Date.parse(after) - now : Number(after) * 1000)
  return wait > 0 ? Math.ceil(Math.min(wait, MAX_WAIT_MS)) : undefined
}

const MAX_WAIT_MS = 24 * 60 * 60 * 1000
/** An error may quote the whole request back, and what matters comes first. */
const MAX_WORDS = 4000

// These match lower-case text in which underscores have become spaces, so codes read as words.
const BAD_CALL =
  /tool use failed|output parse failed|tool call validation failed|failed to call a function|malformed (function|tool) call|(error parsing|failed to parse) tool call/
const NO_CREDIT =
  /insufficient (\w+ )?(quota|balance|credits?|funds)|(credit|account) balance|(out of|no|more|enough) credits|billing (hard limit|not active)|spending limit|payment required|余额不足/
const RATE_LIMIT =
  /rate.?limit|per (sec|min|hour|day)|\b[tr]p[md]\b|too many requests|throttl|please wait|overloaded/
const BAD_KEY =
  /(invalid|incorrect|missing|expired|no) (x-)?(api.?key|token\b)|api.?key (is )?(not valid|invalid|expired|missing)|unauthori[sz]ed|authentication/
const BAD_MODEL =
  /model\b.{0,100}(not found|not exist|decommissioned|deprecated|no longer)|(unknown|invalid|unsupported|not a valid|no such) model|no models? loaded/
const BAD_PARAMETER =
  /(unsupported|unknown|unrecognized|unexpected) (request )?(parameter|argument|value|field|name|keyword)|not support|n't support|is unsupported|extra inputs|enable-auto-tool-choice|--jinja|\b(temperature|top p|max (completion |output |new )?tokens|reasoning effort|response format|stream options|tool choice)\b/

function classify(status: number, words: string): Fault['fault'] {
  if (status === 402 || NO_CREDIT.test(words)) return 'rejected'
  if (status === 401 || status === 407) return 'rejected'
  if (BAD_CALL.test(words)) return 'bad_call'
  if (RATE_LIMIT.test(words)) return exceedsWholeAllowance(words) ? 'invalid' : 'passing'
  if (status === 429) return 'passing'
  // Local servers report overflows as 500s, but there "too long" is more often said of a wait.
  const isTransient = status >= 498 || [408, 409, 423, 424, 425].includes(status)
  if (isTransient && !/token|context|ctx|prompt|input/.test(words)) return 'passing'
  if (isOverflow(words)) return outputCrowdsWindow(words) ? 'rejected' : 'overflow'
  if (status === 413) return 'overflow'
  if (isTransient) return 'passing'
  if ([403, 404, 405, 410].includes(status)) return 'rejected'
  if (BAD_KEY.test(words) || BAD_MODEL.test(words) || BAD_PARAMETER.test(words)) return 'rejected'
  return status < 400 ? 'passing' : 'invalid'
}

/** One request larger than a whole minute's tokens says nothing of the window, but no wait helps it. */
function exceedsWholeAllowance(words: string): boolean {
  const figures = /limit:? (\d+).{0,40}requested:? ~?(\d+)/.exec(words)
  return figures !== null && Number(figures[2]) > Number(figures[1])
}

function errorIn(body: unknown): Fields {
  const outer = fieldsOf(Array.isArray(body) ? body[0] : body)
  return isFields(outer.error) ? outer.error : outer
}

function wordsOf(error: Fields): string {
  const own = [error.error, error.message, error.msg, error.detail].map(describe)
  // A router passes on what the provider behind it said, as text or as that provider's JSON.
  const { raw } = fieldsOf(error.metadata)
  const upstream = wordsIn(typeof raw === 'string' ? parseJson(raw) : raw) || describe(raw)
  return [...own, upstream].filter(Boolean).join(': ')
}

function wordsIn(body: unknown): string {
  return describe(errorIn(body).message)
}

function describe(value: unknown): string {
  if (typeof value !== 'object' || value === null) return stringOf(value)
  // Validation errors quote the offending `input`, which is the conversation and not their words.
  return JSON.stringify(value, (key, inner: unknown) => (key === 'input' ? undefined : inner))
}

function statusIn(error: Fields): number | undefined {
  return [error.code, error.status, error.status_code]
    .filter((code) => typeof code !== 'object')
    .map(Number)
    .find((code) => code >= 400 && code < 600)
}

/** The body itself, for when it holds no message: a gateway's error page, say. */
function excerpt(body: unknown): string {
  const text = describe(body).slice(0, MAX_WORDS)
  const isPage = text.trimStart().startsWith('<')
  const plain = isPage ? text.replace(/<(style|script)[^]*?(<\/\1>|$)|<[^<>]*>/gi, ' ') : text
  return plain.trim() || 'the response was empty'
}
