// The contract between a tool and the steps that run it.
import { Type, type Static, type TObject, type TProperties, type TSchema } from 'typebox'
import type { Image, Pending, ReturnMode, Todo } from '../context/entries.ts'
import type { Effect } from '../engine/workflow.ts'
import type { Access } from '../policy/access.ts'
import type { Secrets } from '../policy/secrets.ts'

export type { Image }

/**
 * What happens to a call that was in flight when the process died.
 *
 * - `repeat`: it has no effects, so it runs again.
 * - `keyed`: it runs again under the same key, and the tool makes that one effect.
 * - `reattach`: its work outlives the process; it runs again to collect the outcome.
 * - `once`: it never runs again; the model is told that the outcome is unknown.
 * - `atomic`: its only effects are committed with its result, so it runs again.
 */
export type Replay = 'repeat' | 'keyed' | 'reattach' | 'once' | 'atomic'

/** What one call may know of its run. */
export interface Call {
  /** The same on every attempt at this call, unique otherwise, and safe as a file name. */
  key: string
  runId: string
  agent: string
  workspace: string
  agentFolder: string
  /** A folder for this call alone. It may not exist yet, and it stays until the run has ended. */
  spool: string
  /** The environment for child processes, without credentials. */
  env: Record<string, string>
  /** Fires on a cancel and on a shutdown alike. Work that outlives the process is left to `cancel`. */
  signal: AbortSignal
  secrets: Secrets
  files: {
    /** Why no file tool may open this absolute path, whatever the rules say. Ask just before opening. */
    refusal(path: string): string | undefined
    /** Whether an absolute path that a search or a listing came upon may be shown. */
    visible(path: string): boolean
  }
  hosts: {
    /** A rule names this very host, so it may be a private one. */
    named(host: string): boolean
    /** A redirect may go to this URL without anyone being asked again. */
    follows(url: string): boolean
  }
  now: number
  transcript: {
    todos: Todo[]
    /** The most characters that a result can have and still be shown whole. */
    resultLimit: number
    /** All of a result or a message, by the id that its excerpt or its mask gave. */
    recall(id: string): Promise<{ text: string; images?: Image[] } | undefined>
  }
  team: Team
  library: {
    skill(name: string, args: string): Promise<Output>
    /** The tools whose schemas are in the request only once they have been loaded. */
    loadable(): Promise<Tool[]>
    load(tools: Tool[]): Promise<Effect[]>
  }
}

export interface Output {
  text: string
  /** The call did not do what was asked. A thrown error means the same. */
  failed?: boolean
  images?: Image[]
  /** Nobody can tell whether the call had its effect. */
  unknown?: boolean
  /** Ends the run as `gave_up`, with `text` as the reason. */
  giveUp?: boolean
  /** The result will come later, in place of `text`. The run waits for it at no cost. */
  pending?: Pending
  /** The text is this skill, which is never masked and is kept through a compaction. */
  skill?: string
  /** Committed with the result. */
  effects?: Effect[]
  /** Becomes the run's `progressState`. */
  progress?: { data: unknown }
}

export interface Letter {
  agent: string
  message: string
  runId?: string
}

/**
 * What the tools that reach other agents ask of their run. Each answer carries effects, which are
 * committed with the call's result: that is why a spawn or a message happens exactly once.
 */
export interface Team {
  spawn(job: { agent: string; instruction: string; returnMode?: ReturnMode }): Promise<Output>
  ask(letter: Letter): Promise<Output>
  send(letter: Letter & { followup?: boolean }): Promise<Output>
  createTask(task: {
    agent: string
    input: string
    priority?: number
    tags?: string[]
  }): Promise<Output>
  taskStatus(taskId: string): Promise<Output>
  respond(taskId: string, message: string): Promise<Output>
  subscribe(taskId: string): Promise<Output>
}

export interface Tool<Args = unknown> {
  name: string
  description: string
  /** A JSON Schema. Arguments are checked against it before any method below sees them. */
  parameters: object
  replay: Replay
  /** It returns `pending`. Such calls in a row wait together; any other call waits for them. */
  waits?: boolean
  /** What the call touches, for the permission rules. Absent: nothing that they tell apart. */
  access?(args: Args, workspace: string): Access
  run(args: Args, call: Call): Promise<string | Output>
  /** Ends work that outlives `run`, in this process or an earlier one, and returns its output so far. */
  cancel?(call: Call): Promise<string | undefined>
}

/** Types a tool's arguments by its schema. */
export function defineTool<Schema extends TSchema>(
  tool: Tool<Static<Schema>> & { parameters: Schema },
): Tool {
  return tool
}

/** A tool's arguments: these, and no others. */
export function takes<Properties extends TProperties>(properties: Properties): TObject<Properties> {
  return Type.Object(properties, { additionalProperties: false })
}
