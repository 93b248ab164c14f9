// Puts the deltas of a stream together into one assistant message, keeping fields unknown to us.
import { type Fields, fieldsOf, isFields, listOf, parseJson, stringOf } from './json.ts'
import { argumentsText, readCall } from './message.ts'

/** Fields whose text comes in pieces. Any other string comes whole, and may come again. */
const IN_PIECES = new Set([
  'reasoning',
  'reasoning_content',
  'refusal',
  'text',
  'summary',
  'thinking',
])

export class MessageBuilder {
  readonly message: Fields = { role: 'assistant', content: null }
  readonly #calls: Fields[] = []
  /** The call that each index last stood for. */
  readonly #callAt = new Map<unknown, Fields>()

  add({ content, tool_calls: calls, ...rest }: Fields): void {
    merge(this.message, rest)
    this.#addContent(content)
    for (const call of listOf(calls).filter(isFields)) this.#addCall(call)
  }

  /** Content may switch between text and lists of parts within one reply. */
  #addContent(piece: unknown): void {
    if (piece === null || piece === undefined) return
    const sofar = this.message.content ?? ''
    this.message.content =
      typeof sofar === 'string' && typeof piece === 'string'
        ? sofar + piece
        : appendParts(asParts(sofar), asParts(piece))
  }

  #addCall(delta: Fields): void {
    const { index, function: called, ...rest } = delta
    const known = typeof index === 'number' ? this.#callAt.get(index) : this.#latestCall(rest.id)
    const call = known && continues(known, delta) ? known : this.#startCall()
    this.#callAt.set(index, call)

    const { arguments: piece, ...named } = fieldsOf(called)
    merge(call, rest)
    const sofar = merge(fieldsOf(call.function), named)
    call.function = { ...sofar, arguments: stringOf(sofar.arguments) + argumentsText(piece) }
  }

  #latestCall(id: unknown): Fields | undefined {
    return this.#calls.findLast((call) => id && call.id === id) ?? this.#calls.at(-1)
  }

  #startCall(): Fields {
    const call = {}
    this.#calls.push(call)
    this.message.tool_calls = this.#calls
    return call
  }
}

/** Some servers give every call the same index, or none; others repeat the name in every delta. */
function continues(call: Fields, delta: Fields): boolean {
  const sofar = readCall(call)
  const next = readCall(delta)
  if (next.name === '' || sofar.name === '') return true
  if (next.name !== sofar.name || (delta.id && call.id && delta.id !== call.id)) return false
  return !(next.arguments.trimStart().startsWith('{') && isFields(parseJson(sofar.arguments)))
}

function merge(into: Fields, delta: Fields): Fields {
  for (const [key, value] of Object.entries(delta)) {
    if (value === null || key === '__proto__') continue
    const sofar = into[key]
    if (typeof value === 'string') {
      into[key] = IN_PIECES.has(key) ? stringOf(sofar) + value : value || stringOf(sofar)
    } else if (Array.isArray(value)) into[key] = appendParts(listOf(sofar), value)
    else into[key] = isFields(value) && isFields(sofar) ? merge(sofar, value) : value
  }
  return into
}

function asParts(content: unknown): unknown[] {
  return typeof content === 'string' && content
    ? [{ type: 'text', text: content }]
    : listOf(content)
}

function appendParts(parts: unknown[], more: unknown[]): unknown[] {
  for (const part of more) {
    const last = parts.at(-1)
    if (isFields(last) && isFields(part) && isSamePart(last, part)) merge(last, part)
    else parts.push(part)
  }
  return parts
}

/** A signature covers the whole text of its part and ends it. Encrypted parts come whole. */
function isSamePart(last: Fields, part: Fields): boolean {
  const isOpen = !last.signature && Object.keys(last).some((key) => IN_PIECES.has(key))
  return isOpen && last.type === part.type && last.index === part.index
}
