// What a workflow is. It is an explicit state machine, not replayed code: a small JSON state and
// named steps. A step reads, perhaps acts on the world, and returns data: a transition and effects.
// The engine commits both with the step's history row in one transaction. So a resume reads one row
// however long the run is, steps need not be deterministic, and an effect happens exactly once.
import type { Clock } from './clock.ts'
import type { Sql } from './db.ts'
import type { Document } from './documents.ts'
import type { NewEvent } from './events.ts'
import type { Journal } from './journal.ts'
import type { Address, NewRun, NewSession, Outcome, Run, Session, Signal, Wait } from './records.ts'
import type { Watch } from './signals.ts'
import type { Transaction } from './transaction.ts'

/**
 * How far a step reaches decides what is stored before it starts.
 *
 * - `store`: it only reads the store. It is written with the next commit.
 * - `repeatable`: it reaches outside, but doing so twice is harmless. A commit comes first.
 * - `lasting`: it changes the world. The commit is synced first, and a clean stop lets it finish.
 * - `detached`: as `lasting`, but its work outlives the process, so an interruption is no crash.
 */
export type Reach = 'store' | 'repeatable' | 'lasting' | 'detached'

export interface Step<State> {
  reach(state: State): Reach
  run(state: State, context: StepContext): Promise<StepResult<State>>
}

export interface Workflow<State> {
  /** Every ending passes through `close`, the only step that may return `end`. */
  steps: Record<string, Step<State>> & { close: Step<State> }
  /** The state in which `close` is entered when a run is cancelled or one of its steps throws. */
  closing(state: State, outcome: Outcome): State
}

/** Reads here see what the run's earlier steps did, committed yet or not. */
export interface StepContext {
  run: Pick<Run, 'id' | 'sessionId' | 'parentId' | 'rootId' | 'agent' | 'mode' | 'priority'>
  session: Session
  clock: Clock
  /** Fires when the step's result is no longer wanted. */
  signal: AbortSignal
  /** An earlier attempt at this step began, and its result was lost. */
  interrupted: boolean
  /** That attempt was on another node, and so is whatever it left on disk. */
  displaced: boolean
  /** The run has stood still since the step before, so what that one checked may have changed. */
  resumed: boolean
  /** Time spent in steps before this one. */
  activeMs: number
  journal: Journal
  /** The session's unread signals of these names, oldest first, whichever of its runs they are for. */
  mailbox(...names: string[]): Promise<Signal[]>
  /** Shows an event now, while the step is still running. It may be lost in a crash. */
  publish(this: void, event: NewEvent): void
  document(hash: string): Promise<unknown>
  meter(name: string): Promise<number>
  /** Anything else, as committed. */
  read<T>(body: (sql: Sql) => Promise<T>): Promise<T>
}

export type Effect =
  | { kind: 'append'; entry: { kind: string; body: unknown } }
  | { kind: 'consume'; seq: number }
  | { kind: 'publish'; event: NewEvent }
  | { kind: 'signal'; to: Address; name: string; payload: unknown }
  /** Opens a session, unless it exists. */
  | { kind: 'open'; session: NewSession }
  | { kind: 'start'; run: NewRun }
  | { kind: 'amend'; sessionId: string; changes: object }
  | ({ kind: 'watch' } & Watch)
  | { kind: 'unwatch'; watchedId: string; runId: string }
  | { kind: 'subscribe'; sessionId: string; name: string; topics: string[] }
  /** For tables that the engine does not know. Like any body of a transaction, it may run twice. */
  | { kind: 'write'; perform(tx: Transaction): Promise<void> }
  | { kind: 'cancel'; runId: string }
  /** Ends the wait with this id, if the run is still in it, and sends the signal if one is given. */
  | { kind: 'release'; runId: string; waitId: string; signal?: { name: string; payload: unknown } }
  /** The document is held by the session, which is the run's own unless another is named. */
  | { kind: 'store'; document: Document; sessionId?: string }
  /** Keeps documents for one more session. They must be stored already. */
  | { kind: 'hold'; sessionId: string; hashes: string[] }
  | { kind: 'count'; meter: string; amount: number }

type Transition<State> =
  | { kind: 'next'; step: string; state: State }
  /** A wait can end early, by a pause or a resume, so `step` checks again what it waited for. */
  | { kind: 'wait'; step: string; state: State; wait: Partial<Wait> & Pick<Wait, 'reason'> }
  | { kind: 'end'; state: State; outcome: Outcome }

export interface Report {
  effects?: Effect[]
  /** For the step's history row. */
  detail?: Record<string, unknown>
  /** The step did not achieve its purpose, though the run goes on. */
  failed?: boolean
}

export type StepResult<State> = Transition<State> & Report

export function stepOf(workflow: Workflow<unknown>, name: string): Step<unknown> {
  const step = workflow.steps[name]
  if (!step) throw new Error(`The workflow has no step named ${name}`)
  return step
}

export function next<State>(step: string, state: State, report?: Report): StepResult<State> {
  return { kind: 'next', step, state, ...report }
}

export function wait<State>(
  step: string,
  state: State,
  terms: Partial<Wait> & Pick<Wait, 'reason'>,
  report?: Report,
): StepResult<State> {
  return { kind: 'wait', step, state, wait: terms, ...report }
}

export function end<State>(outcome: Outcome, state: State, report?: Report): StepResult<State> {
  return { kind: 'end', state, outcome, ...report }
}
