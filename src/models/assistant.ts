// A stored reply, made fit to be sent back as an assistant message.
import { type Fields, fieldsOf, isFields, parseJson, stringOf, wellFormedJson } from './json.ts'
import { readCall, receivedCalls, type Reply, replyText } from './message.ts'

/** Stands in for an empty reply: providers refuse one, and without it two user turns would meet. */
const NO_REPLY = '(no reply)'

/** Hands out the call ids of one conversation. They depend only on the calls that came before. */
export class CallIds {
  readonly #taken = new Set<string>()

  /** `wanted` if it is usable, else nine alphanumerics, the one form that every provider accepts. */
  take(wanted = ''): string {
    let id = wanted
    for (let n = this.#taken.size; id.trim() === '' || this.#taken.has(id); n++) {
      id = `c${n.toString(36).padStart(8, '0')}`
    }
    this.#taken.add(id)
    return id
  }
}

export interface AssistantMessage extends Fields {
  tool_calls?: { id: string }[]
}

/** For the model that wrote it: everything that it sent, as it may need any of it to go on. */
export function asReceived(reply: Reply, ids: CallIds): AssistantMessage {
  const { annotations: _annotations, refusal: _refusal, ...received } = reply.message
  const calls = receivedCalls(reply).map(({ index: _index, ...call }) => ({
    ...withoutNulls(call),
    id: ids.take(stringOf(call.id)),
    type: 'function',
    function: { ...withoutNulls(fieldsOf(call.function)), ...acceptableFunction(call) },
  }))
  const message = { ...withoutNulls(received), role: 'assistant' }
  if (calls.length > 0) return { ...message, content: received.content ?? null, tool_calls: calls }

  const text = visibleText(reply)
  const content =
    text === undefined ? NO_REPLY : isBlank(received.content) ? text : received.content
  return { ...message, content, tool_calls: undefined }
}

/** For any other model: the answer and the calls, and no field that it might not know. */
export function asPortable(reply: Reply, ids: CallIds): AssistantMessage {
  const text = visibleText(reply)
  const calls = receivedCalls(reply).map((call) => ({
    id: ids.take(),
    type: 'function',
    function: acceptableFunction(call),
  }))
  return calls.length > 0
    ? { role: 'assistant', content: text ?? null, tool_calls: calls }
    : { role: 'assistant', content: text ?? NO_REPLY }
}

/** Providers check past calls too, so one bad call would otherwise spoil every later request. */
function acceptableFunction(call: Fields): Fields {
  const { name, arguments: args } = readCall(call)
  return {
    name: name.replace(/[^\w-]/g, '_').slice(0, 64) || 'unnamed',
    arguments: acceptableArguments(args),
  }
}

function acceptableArguments(text: string): string {
  const args = parseJson(text)
  if (!isFields(args)) return '{}'
  // The provider parses this text in turn, and would meet a lone surrogate written as an escape.
  const hidesSurrogate = /\\ud[89a-f]/i.test(text) && wellFormedJson(args) !== JSON.stringify(args)
  return hidesSurrogate ? wellFormedJson(args) : text
}

function visibleText(reply: Reply): string | undefined {
  const text = replyText(reply)
  return text.trim() === '' ? undefined : text
}

function isBlank(content: unknown): boolean {
  return Array.isArray(content) ? content.length === 0 : stringOf(content) === ''
}

function withoutNulls(fields: Fields): Fields {
  return Object.fromEntries(Object.entries(fields).filter(([, value]) => value !== null))
}
