// The signals that an agent's run is sent, by name.
//
// Every message is a run of its own, queued in the session with its text as an `input` signal. So
// it is answered whatever happens. A nudge invites the active run to take it in sooner; if it does,
// the queued run is told by `taken`, and ends with the same outcome.
import type { Image } from '../context/entries.ts'
import type { Sighting } from '../engine/signals.ts'
import type { Effect, StepContext } from '../engine/workflow.ts'

export interface Input {
  text: string
  images?: Image[]
  /** The agent that sent it, if no person did. */
  from?: string
  /** One agent's word to another, and not a job: it is labelled as such even when it opens a run. */
  letter?: boolean
  hops: number
}

/** An answer to an approval or a question. */
export interface Response {
  approve?: boolean
  message?: string
  /** The agent that gave it, if no person did. */
  from?: string
}

interface Payloads {
  input: Input
  nudge: { runId: string }
  /** A nudge from the person in a chat, which also denies an approval or answers a question. */
  interjection: { runId: string }
  taken: { runId: string }
  response: Response
  /** A run that a pending call waits for has ended. */
  ended: Sighting
  /** A task that the run subscribed to has ended, or asks a question. */
  notice: Sighting
  /** From outside, for `signal_wait`. */
  [custom: `signal:${string}`]: unknown
}

type Name = keyof Payloads

export type Mail<Names extends Name = Name> = {
  [N in Names]: { seq: number; runId: string | null; name: N; payload: Payloads[N] }
}[Names]

/** The unread signals of these names that are for this run or for its session. */
export async function mailFor<N extends Name>(context: StepContext, ...names: N[]) {
  const mail = await sessionMail(context, ...names)
  return mail.filter(({ runId }) => runId === null || runId === context.run.id)
}

export async function sessionMail<N extends Name>(context: StepContext, ...names: N[]) {
  return (await context.mailbox(...names)) as Mail<N>[]
}

export function send<N extends Name>(
  to: { sessionId: string; runId: string },
  name: N,
  payload: Payloads[N],
): Extract<Effect, { kind: 'signal' }> {
  return { kind: 'signal', to, name, payload }
}

export function consume({ seq }: { seq: number }): Effect {
  return { kind: 'consume', seq }
}
