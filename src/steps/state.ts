// The state of an agent's run. It is a stored format, and it is small: whatever can grow is in the
// journal or a document, and the state only refers to it.
import type { Pending } from '../context/entries.ts'
import type { Mode } from '../definitions/agent.ts'
import type { Budget } from '../definitions/budget.ts'
import type { Outcome } from '../engine/records.ts'
import type { Replay } from '../tools/tool.ts'
import type { Hosted, ProviderSession } from './hosted/state.ts'

export interface TokenUsage {
  input: number
  output: number
  /** The part of `input` that was read from the provider's cache. */
  cache: number
  /** Null if the cost of any call is unknown. */
  cost: number | null
  /** Some of it is our estimate, because the provider gave no count. */
  estimated?: boolean
}

/** A budget, and the name under which spending against it is counted. */
export interface Allowance extends Budget {
  meter: string
}

/** What binds a run because of the runs that led to it, and in turn binds those that it starts. */
export interface Heritage {
  /** The agents whose deny and ask rules apply. `definition` is a document. */
  lineage: { definition: string; mode: Mode }[]
  /** The sessions whose allow rules and attachments apply. */
  sessions: string[]
  budgets: Allowance[]
  /** Spawns and created tasks in a row. */
  depth: number
  /** Messages in a row. */
  hops: number
  /** The daemons whose ticks led to it, which it therefore cannot trigger. */
  causes: string[]
}

/** Leave to run the call at `index`. */
export interface Grant {
  index: number
  /** A document with the arguments, if a hook rewrote them. */
  args?: string
  /** A document with what a hook wants the model to know. */
  context?: string
  approved?: boolean
}

export type Ending =
  /** The latest reply is the answer. */
  | { status: 'completed' }
  /** A tick with nothing to look at. */
  | { status: 'skipped' }
  /** Another run took this one's message in, so its outcome is this one's too. */
  | { status: 'shared'; runId: string }
  | Exclude<Outcome, { status: 'completed' }>

/** Progress through a history that is too long for one request to the compact model. */
export interface Compaction {
  /** The first entry that will stay as it is. */
  from: number
  /** The characters in which the summary and what is pinned have their shares. */
  room: number
  /** In tokens, when it began. */
  fill: { used: number; window: number }
  /** How much of the history, in characters, the present step has been through. */
  offset: number
  /** The most to send at once, if the compact model has refused more. */
  chunk?: number
  /** Documents: the summary so far, and notes that are yet to be written to memory. */
  summary?: string
  notes?: string
  failures: number
}

export interface AgentState extends Heritage {
  /** A document: the agent as it was when the run was created. */
  definition: string
  maxIterations: number
  maxDurationSeconds?: number
  /** A document: the JSON Schema of the answer. */
  outputSchema?: string
  /** A long answer is to be condensed for the parent. */
  condense?: boolean
  /** The run has no message: it compacts its session and ends. */
  compactOnly?: boolean
  /** The run is a daemon's tick. `skipped` says why it made no model call. */
  tick?: { scheduled: boolean; skipped?: string }
  forkedFrom?: { runId: string; step: number | null }

  begun?: boolean
  /** A document: the recipe of the latest request. */
  recipe?: string
  iterations: number
  usage: TokenUsage
  progress?: { data: unknown }

  /** Skills that a person invoked, whose `allowed-tools` apply. */
  invoked?: string[]
  /** Skills that a message invoked as sub-agents. The model is called once they have ended. */
  forks?: Pending[]

  /** The calls that `execute` is to run. */
  batch?: { grants: Grant[]; replay: Replay }
  /** The call that waits for a person. */
  asked?: Grant
  /** Some calls of this iteration are pending. */
  joining?: boolean
  /** The model has given its answer, and only subscriptions keep the run open. */
  answered?: boolean
  /** A call was interrupted since the model last heard from us. */
  recovered?: boolean
  /** The model has been told that a limit is near. */
  warned?: boolean

  retry?: { attempts: number; at: number }
  /** The roles that have moved to their fallback model. */
  fallenBack?: string[]
  /** Replies in a row that could not be used. */
  strikes?: number
  /** Requests in a row that were, or may have been, too long. */
  overflows?: number
  /** The window that an overflow showed the model to have. */
  window?: number
  /** The provider's refusal that a compaction is to cure. `certain` if it named the length. */
  refusal?: { message: string; certain: boolean }
  compaction?: Compaction
  /** After a compaction that failed, the iteration before which no other is tried unforced. */
  compactAfter?: number

  /** Set once a hosted agent's run may have a process. */
  hosted?: Hosted

  ending?: Ending
}

/** What an agent's session keeps beside its transcript. */
export interface SessionData {
  workspace: string
  allow: string[]
  title?: string
  /** Set for a session that takes place somewhere. Its meaning is the venue's. */
  venue?: object
  /** A hosted agent's session with its provider. */
  provider?: ProviderSession
}

const MAX_MESSAGE = 1500

export function failure(code: string, message: string): Extract<Ending, { status: 'failed' }> {
  return { status: 'failed', error: { code, message: message.slice(0, MAX_MESSAGE) } }
}
