// What a model call comes to, and how a successful response is read into it.
import { type Fault, faultOf } from './fault.ts'
import { fieldsOf, isFields, listOf, stringOf } from './json.ts'
import type { Reply } from './message.ts'
import { type Usage, usageOf } from './usage.ts'

export type Completion =
  | {
      kind: 'reply'
      reply: Reply
      /** The model was stopped, by a length limit or a filter: its text and calls may be partial. */
      cutOff: boolean
      /** Absent when the provider reports none, or zero. */
      usage?: Usage
    }
  | Fault

const CUT_OFF = /length|max_tokens|context_window|filter|safety|sensitive|recitation|refusal/i
const BROKE_DOWN = /error|abort|insufficient_system_resource|malformed/i

/** Reads the body of a 2xx response, which is no promise that it holds a reply. */
export function completionOf(status: number, body: unknown, origin: string): Completion {
  const { choices, error, usage } = fieldsOf(body)
  const choice = fieldsOf(listOf(choices)[0])
  const { message } = choice
  const finish = stringOf(choice.finish_reason)

  if (isError(error)) return faultOf(status, body)
  if (isError(choice.error)) return faultOf(status, choice)
  if (BROKE_DOWN.test(finish)) {
    const reason = stringOf(choice.native_finish_reason) || finish
    return faultOf(status, { error: `the reply ended with the finish reason "${reason}"` })
  }
  const cutOff = CUT_OFF.test(finish)
  // A filter may withhold the message altogether.
  if (!isFields(message) && !cutOff) return faultOf(status, body)

  const reply = { origin, message: fieldsOf(message) }
  return { kind: 'reply', reply, cutOff, usage: usageOf(usage) }
}

/** Some servers always send an `error` field, and leave it empty when all is well. */
export function isError(error: unknown): boolean {
  return isFields(error) ? Object.values(error).some(Boolean) : Boolean(error)
}
