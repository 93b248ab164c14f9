// The dispatcher seam. The store is the only truth: a dispatcher decides only when and where
// `advance` is called, and that call is safe late, twice, or in two places at once.
import type { EventEmitter } from 'node:events'
import type { Clock } from './clock.ts'
import type { Db } from './db.ts'
import type { Run, StepRecord } from './records.ts'
import type { Transaction } from './transaction.ts'

export interface Due extends Pick<Run, 'id' | 'rootId' | 'priority' | 'urgent'> {
  dueAt: number
}

/** Nothing, for a run that no passing of time will make due. */
export function dueOf({ id, rootId, priority, urgent, request, dueAt }: Run): Due | undefined {
  if (dueAt === null) return undefined
  // A cancel or a pause takes a moment, and should not wait for a slot.
  return { id, rootId, priority, dueAt, urgent: urgent || request !== null }
}

export interface Dispatcher {
  /** Picks up what was left due in the store. */
  start(): Promise<void>
  /** Stores, with a commit, what makes sure of its wakes. One that scans the store needs none. */
  record?(tx: Transaction): Promise<void>
  /** A commit has left this run due, now or later. */
  wake(run: Due): void
  /** Starts nothing more. */
  stop(): void
  /** The last advance has returned. */
  close?(): Promise<void>
}

/** The ids of runs whose standing another process has changed, and of those that it gave events. */
export interface News {
  runs: string[]
  events: string[]
}

export interface Changes {
  run: [Run]
  events: [runId: string]
  steps: [run: Run, steps: StepRecord[]]
  news: [News]
  /** News may have been lost, so anything may have changed. */
  doubt: []
}

export interface DispatcherHost {
  db: Db
  clock: Clock
  changes: EventEmitter<Changes>
  /**
   * Takes the run as far as it can go. Never rejects. If this process is already advancing the run,
   * or it is not due yet, this returns at once, and `wake` follows if the run is left due.
   */
  advance(runId: string): Promise<void>
  /**
   * Acts on what another process may have done to the run: aborts its step here if it was cancelled
   * or taken over, wakes it if it is due, and tells those who follow it. Never rejects.
   */
  refresh(runId: string): Promise<void>
  report(error: unknown): void
}
