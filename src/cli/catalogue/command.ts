// What a command takes, how it is explained, and where its code is.
import type { Invocation, Signature } from '../invocation.ts'

export interface Command extends Signature {
  summary: string
  examples: string[]
  /** A command returns its exit code, or nothing when it is done. */
  load(): Promise<(invocation: Invocation) => Promise<number | void>>
}

/** By name. A name may be two words. */
export type Commands = Record<string, Command>
