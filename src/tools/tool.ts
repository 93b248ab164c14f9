// The contract between a tool and the steps that run it.
import type { Static, TSchema } from 'typebox'
import type { Access } from '../policy/access.ts'
import type { Secrets } from '../policy/secrets.ts'

/**
 * What happens to a call that was in flight when the process died.
 *
 * - `repeat`: it has no effects, so it runs again.
 * - `keyed`: it runs again under the same key, and the tool makes that one effect.
 * - `reattach`: its work outlives the process; it runs again to collect the outcome.
 * - `once`: it never runs again; the model is told that the outcome is unknown.
 */
export type Replay = 'repeat' | 'keyed' | 'reattach' | 'once'

/** What one call may know of its run. */
export interface Call {
  /** The same on every attempt at this call, unique otherwise, and safe as a file name. */
  key: string
  runId: string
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
}

export interface Image {
  contentType: string
  /** Base64. */
  data: string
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
}

export interface Tool<Args = unknown> {
  name: string
  description: string
  /** A JSON Schema. Arguments are checked against it before any method below sees them. */
  parameters: object
  replay: Replay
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
