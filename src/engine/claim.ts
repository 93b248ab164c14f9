// A claim makes one advance the owner of a run, by raising the epoch that every commit checks.
//
// The commit that enters a step is that step's intent. So a claim that finds a run still running
// knows that the step began and its result was lost: it counts that, and the step is told.
import { Draft } from './draft.ts'
import { journalLength, type Journal } from './journal.ts'
import { park } from './lifecycle.ts'
import type { Run, Session, Wait } from './records.ts'
import type { Transaction } from './transaction.ts'
import type { Reach } from './workflow.ts'

const CRASH_LOOP = 3

export interface Claim {
  run: Run
  session: Session
  draft: Draft
}

interface Claimant {
  reachOf(run: Run): Reach
  journalOf(sessionId: string, length: number): Journal
}

/** Returns nothing if the run is not due, or if it has just been parked as a crash loop. */
export async function claim(
  tx: Transaction,
  runId: string,
  claimant: Claimant,
): Promise<Claim | undefined> {
  const locked = await tx.lockRun(runId)
  if (!locked || locked.run.dueAt === null || locked.run.dueAt > tx.now) return undefined
  const { run: found, session } = locked
  const run = await tx.update(found, {
    status: 'running',
    waiting: null,
    epoch: found.epoch + 1,
    startedAt: found.startedAt ?? tx.now,
  })
  const journal = claimant.journalOf(session.id, await journalLength(tx.sql, session.id))
  const draft = new Draft(run, journal)

  if (found.status === 'running') {
    draft.note('interrupted', found.enteredAt, tx.now)
    draft.interrupt()
    if (claimant.reachOf(found) !== 'detached') draft.position.crashes += 1
  }
  const looping = draft.position.crashes >= CRASH_LOOP
  if (looping) draft.position.crashes = 0
  await draft.save(tx)
  draft.markSaved()
  if (!looping) return { run, session, draft }
  await park(tx, run, halt(run.id, draft, 'crash_loop'))
  return undefined
}

/** A wait of the engine's own, which only `resume` ends. */
export function halt(runId: string, draft: Draft, reason: 'crash_loop' | 'paused'): Wait {
  const { step, stepCount } = draft.position
  const id = `${runId}-${stepCount}-${reason}`
  return { id, reason, detail: { step }, signals: [], until: null, person: true }
}
