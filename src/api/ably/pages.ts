// A reply that is too large for one message travels as pieces of its text. Each piece but the last
// carries the path of the next, and all come from the same reply, whatever has changed since.
import { isUtf8 } from 'node:buffer'
import { randomUUID } from 'node:crypto'
import { LRUCache } from 'lru-cache'
import { Type } from 'typebox'
import { closed } from '../../definitions/schema.ts'
import { RequestError } from '../../runtime/error.ts'
import { route, type Reply, type Route } from '../route.ts'
import { headOf, ROOM, sizeOf } from './size.ts'

/** A `response` message, but for its `requestId`. */
export interface Fitted {
  status: number
  body: unknown
  /** Set where the body is not JSON, and so is given as text. */
  contentType?: string
  encoding?: 'base64'
  truncated?: { path: string }
}

/** What is left of a message after the longest request id and the other fields. */
const BODY_ROOM = ROOM - 1024
const KEPT_CHARACTERS = 128 * 2 ** 20
const KEPT_MS = 10 * 60_000

export class Pages {
  readonly #texts = new LRUCache<string, string>({
    maxSize: KEPT_CHARACTERS,
    // The latest reply is kept however large it is, at the cost of all the others.
    sizeCalculation: ({ length }) => Math.min(length, KEPT_CHARACTERS),
    ttl: KEPT_MS,
    ttlAutopurge: true,
    updateAgeOnGet: true,
  })

  /** Ably's own: over HTTP, nothing is cut. */
  readonly route: Route = route({
    method: 'GET',
    path: '/replies/:id',
    summary: 'Get the next piece of a reply that was cut',
    query: closed({ offset: Type.Optional(Type.Integer({ minimum: 0 })) }),
    response: Type.String(),
    handle: async ({ param, query: { offset = 0 } }) => {
      const text = this.#texts.get(param('id'))
      if (text !== undefined) return { status: 200, ...pieceOf(param('id'), text, offset) }
      throw new RequestError('not_found', 'That reply is no longer kept. Ask for it again.')
    },
  })

  fit({ raw, ...reply }: Reply): Fitted {
    const whole: Fitted = { ...reply, body: reply.body ?? null, ...(raw && asText(raw)) }
    if (sizeOf(whole.body) <= BODY_ROOM) return whole
    const text = raw ? String(whole.body) : JSON.stringify(whole.body)
    return { ...whole, ...pieceOf(this.#keep(text), text, 0) }
  }

  /** Gives the path of the first piece of a value's JSON. */
  offer(value: object): string {
    return pathOf(this.#keep(JSON.stringify(value)), 0)
  }

  clear(): void {
    this.#texts.clear()
  }

  #keep(text: string): string {
    const id = randomUUID()
    this.#texts.set(id, text)
    return id
  }
}

function pieceOf(id: string, text: string, offset: number) {
  const body = headOf(text.slice(offset), BODY_ROOM)
  const end = offset + body.length
  return end < text.length ? { body, truncated: { path: pathOf(id, end) } } : { body }
}

function pathOf(id: string, offset: number): string {
  return `/replies/${id}?offset=${offset}`
}

function asText({ contentType, bytes }: NonNullable<Reply['raw']>): Omit<Fitted, 'status'> {
  const buffer = Buffer.from(bytes)
  if (isUtf8(buffer)) return { contentType, body: buffer.toString() }
  return { contentType, encoding: 'base64', body: buffer.toString('base64') }
}
