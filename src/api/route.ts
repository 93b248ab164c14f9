// A route knows nothing of its transport. It is a schema for what comes in, one for what goes out,
// and a function between them.
import { hash } from 'node:crypto'
import type { Static, TObject, TSchema } from 'typebox'
import { canonicalJson } from '../definitions/json.ts'
import { validator } from '../definitions/validation.ts'
import type { Idempotency } from '../runtime/admit.ts'
import { RequestError } from '../runtime/error.ts'
import type { Runtime } from '../runtime/runtime.ts'

/** The process that serves the API. */
export interface Host {
  runtime: Runtime
  /** New with each start, so that a client can tell this server from another on the same port. */
  id: string
  shutdown(): void
}

/** A request as a transport delivers it, its sender already checked. */
export interface Incoming {
  params: Record<string, string>
  query: Record<string, unknown>
  body: unknown
  idempotencyKey?: string
  /** The caller has hung up. */
  signal: AbortSignal
}

/** JSON, or else bytes that must go out as they are. */
export type Reply<Body = unknown> =
  | { status: number; body: Body; raw?: undefined }
  | { status: number; body?: undefined; raw: { contentType: string; bytes: Uint8Array } }

interface Checked<Query, Body> extends Host {
  param(this: void, name: string): string
  query: Query
  body: Body
  once?: Idempotency
  signal: AbortSignal
}

export interface Route<Query = unknown, Body = unknown, Answer = unknown> {
  method: 'GET' | 'POST' | 'PUT' | 'PATCH' | 'DELETE'
  path: string
  summary: string
  /** It needs no secret. */
  open?: boolean
  query?: TSchema
  body?: TSchema
  response: TSchema
  handle(request: Checked<Query, Body>): Promise<Reply<Answer>>
}

/** Types a route's handler by its schemas. */
export function route<Answer extends TSchema, Query extends TSchema, Body extends TSchema>(
  definition: Omit<Route<Static<Query>, Static<Body>, Static<Answer>>, 'query'> & {
    query?: Query
    body?: Body
    response: Answer
  },
): Route {
  return definition
}

export function ok<Body>(body: Body): Reply<Body> {
  return { status: 200, body }
}

const LONGEST_KEY = 255

export function dispatch(host: Host, target: Route, incoming: Incoming): Promise<Reply> {
  const { params, idempotencyKey: key, signal } = incoming
  if (host.runtime.listeners.closed && !target.open && target.path !== '/shutdown') {
    throw new RequestError('shutting_down', 'The server is shutting down.')
  }
  if (key !== undefined && (key === '' || key.length > LONGEST_KEY)) {
    throw new RequestError(
      'invalid_request',
      `Idempotency-Key must have 1 to ${LONGEST_KEY} characters.`,
    )
  }
  if (Object.values(params).some((value) => value.includes('\0'))) {
    throw new RequestError('invalid_request', 'The path holds a NUL.')
  }
  const query =
    target.query && check(target.query, typedQuery(target.query, incoming.query), 'query')
  const body = target.body && check(target.body, bodyFor(target.body, incoming.body), 'body')
  const once =
    key === undefined ? undefined : { key, fingerprint: fingerprintOf(target, params, body) }
  return target.handle({ ...host, param: (name) => params[name] ?? '', query, body, once, signal })
}

export function check<T>(schema: TSchema, value: unknown, part: string): T {
  const checked = validator<T>(schema)(value)
  if (checked.ok) return checked.value
  throw new RequestError('invalid_request', `Invalid ${part}: ${checked.problem}`)
}

/** No body at all is an empty object, where an object is wanted. */
function bodyFor(schema: TSchema, body: unknown): unknown {
  return body === undefined && 'properties' in schema ? {} : body
}

/** A query string has only text, so what the schema wants as a number or a boolean is read as one. */
function typedQuery(schema: TSchema, query: Record<string, unknown>): object {
  const { properties } = schema as TObject
  return Object.fromEntries(
    Object.entries(query)
      .filter(([name, value]) => name !== 'cursor' || value !== '')
      .map(([name, value]) => {
        const { type } = (properties[name] ?? {}) as { type?: string }
        const numeric =
          (type === 'number' || type === 'integer') && /^-?[\d.]+$/.test(String(value))
        if (type === 'boolean' && (value === 'true' || value === 'false'))
          return [name, value === 'true']
        return [name, numeric ? Number(value) : value]
      }),
  )
}

function fingerprintOf({ path }: Route, params: object, body: unknown): string {
  return hash('sha256', canonicalJson([path, params, body]), 'base64url')
}
