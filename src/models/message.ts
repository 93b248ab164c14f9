// A conversation as it is stored: plain JSON, with each reply exactly as its provider sent it.
import { hash } from 'node:crypto'
import type { Model } from '../definitions/model.ts'
import { type Fields, fieldsOf, isFields, listOf, stringOf } from './json.ts'

export interface Image {
  contentType: string
  /** Base64. */
  data: string
}

export interface ToolCall {
  name: string
  /** As the model wrote them. Repairing JSON would turn a cut-off command into a shorter, valid one. */
  arguments: string
}

export interface Reply {
  /** Who wrote it (see `originOf`). Only they get their reasoning and signatures back. */
  origin: string
  /** The assistant message as received. Read it with the functions below. */
  message: Fields
}

/** The tool messages after an assistant message answer its calls by position. */
export type Message =
  | { role: 'user'; text: string; images?: Image[] }
  | { role: 'assistant'; reply: Reply }
  | { role: 'tool'; text: string; images?: Image[] }

export function originOf(model: Pick<Model, 'base_url' | 'model'>): string {
  const base = model.base_url.replace(/(?<!\/)\/+$/, '')
  return hash('sha256', `${base}\n${model.model}`, 'base64url').slice(0, 8)
}

/** The answer that a person should see, without reasoning. A refusal is an answer too. */
export function replyText({ message }: Reply): string {
  return splitThinking(textOf(message.content)).answer || stringOf(message.refusal)
}

/** Whatever reasoning the provider shows. Some send it in two fields, so the first one found wins. */
export function replyReasoning({ message }: Reply): string {
  return (
    stringOf(message.reasoning_content) ||
    stringOf(message.reasoning) ||
    join(message.reasoning_details, (detail) => stringOf(detail.text ?? detail.summary)) ||
    join(message.content, (part) => (isThought(part) ? textOf(part.thinking ?? part.text) : '')) ||
    splitThinking(textOf(message.content)).thinking
  )
}

export function replyCalls(reply: Reply): ToolCall[] {
  return receivedCalls(reply).map(readCall)
}

/** The calls in the provider's own shape, one for each of `replyCalls`. */
export function receivedCalls({ message }: Reply): Fields[] {
  return listOf(message.tool_calls).filter(isFields)
}

export function readCall(call: Fields): ToolCall {
  const { name, arguments: args } = fieldsOf(call.function)
  return { name: stringOf(name), arguments: argumentsText(args) }
}

/** Some servers parse the arguments before they send them. */
export function argumentsText(args: unknown): string {
  if (args === undefined || args === null) return ''
  return typeof args === 'string' ? args : JSON.stringify(args)
}

function textOf(content: unknown): string {
  if (typeof content === 'string') return content
  return join(content, (part) => (isThought(part) ? '' : stringOf(part.text)))
}

function isThought(part: Fields): boolean {
  return part.type === 'thinking' || part.type === 'reasoning'
}

function join(parts: unknown, read: (part: Fields) => string): string {
  return listOf(parts).filter(isFields).map(read).join('')
}

/** Only leading blocks count: later on, the tag is something that the answer talks about. */
function splitThinking(text: string): { thinking: string; answer: string } {
  const thoughts: string[] = []
  let answer = text
  for (let open; (open = /^\s*<(think|thinking|thought)>/.exec(answer));) {
    const closing = `</${open[1]}>`
    const end = answer.indexOf(closing)
    thoughts.push(answer.slice(open[0].length, end < 0 ? undefined : end).trim())
    answer = end < 0 ? '' : answer.slice(end + closing.length).trimStart()
  }
  return { thinking: thoughts.join('\n\n'), answer }
}
