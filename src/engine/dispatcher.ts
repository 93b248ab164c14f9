// The dispatcher seam. The store is the only truth: a dispatcher decides only when and where
// `advance` is called, and that call is safe late, twice, or in two places at once.
import type { Clock } from './clock.ts'
import type { Db } from './db.ts'
import type { Run } from './records.ts'

export interface Due extends Pick<Run, 'id' | 'rootId' | 'priority' | 'urgent'> {
  dueAt: number
}

export interface Dispatcher {
  /** Picks up what was left due in the store. */
  start(): Promise<void>
  /** A commit has left this run due, now or later. */
  wake(run: Due): void
  /** Starts nothing more. */
  stop(): void
}

export interface DispatcherHost {
  db: Db
  clock: Clock
  /** Takes the run as far as it can go. Never rejects. */
  advance(runId: string): Promise<void>
  report(error: unknown): void
}
