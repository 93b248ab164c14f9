// A claim makes one advance the owner of a run, by raising the epoch that every commit checks.
//
// The commit that enters a step is that step's intent. So a claim that finds a run still running
// knows that the step began and its result was lost: it counts that, and the step is told.
import { Draft } from './draft.ts'
import { journalLength, type Journal } from './journal.ts'
import type { Run, Session, StepRecord } from './records.ts'
import type { Transaction } from './transaction.ts'

const CRASH_LOOP = 3

export interface Claim {
  run: Run
  session: Session
  draft: Draft
  /** The row of the step that the claim found interrupted, if any. */
  saved: StepRecord[]
}

export interface Claimant {
  /** The same for every attempt at one claim, and for no other claim. */
  id: string
  node: string | undefined
  /** The work of the run's present step outlives the process. */
  isDetached(run: Run): boolean
  journalOf(session: Session, length: number): Journal
}

/** A claim's id begins with its node's, which is how the next claim knows where the run was. */
export function claimPrefix(node: string | undefined): string {
  return node === undefined ? '' : `${node}/`
}

/** `early` is a run that will be due, but is not yet by this clock. */
export async function claim(
  tx: Transaction,
  runId: string,
  claimant: Claimant,
): Promise<Claim | 'early' | undefined> {
  const locked = await tx.lockRun(runId)
  if (!locked || locked.run.dueAt === null) return undefined
  if (locked.run.dueAt > tx.now) return 'early'
  const { run: found, session } = locked
  const run = await tx.update(found, {
    status: 'running',
    waiting: null,
    epoch: found.epoch + 1,
    claimId: claimant.id,
    startedAt: found.startedAt ?? tx.now,
  })
  const journal = claimant.journalOf(session, await journalLength(tx.sql, session.id))
  const draft = new Draft(run, journal)

  // Finding its own id, it has only met an attempt of its own whose acknowledgement was lost.
  if (found.status === 'running' && found.claimId !== claimant.id) {
    draft.note('interrupted', found.enteredAt, tx.now)
    draft.interrupt()
    if (!claimant.isDetached(found)) draft.position.crashes += 1
  }
  if (draft.position.interrupted && !found.claimId?.startsWith(claimPrefix(claimant.node))) {
    draft.position.displaced = true
  }
  await draft.save(tx)
  return { run, session, draft, saved: draft.markSaved() }
}

/** A cancel takes a run away from the step that crashes, so it gets one try more. */
export function isCrashLoop(crashes: number, request: Run['request']): boolean {
  return crashes >= CRASH_LOOP + (request === 'cancel' ? 1 : 0)
}

/** What others may have changed of a claimed run and its session. `data` is the session's, as JSON. */
type Fence = Pick<Run, 'status' | 'request' | 'epoch' | 'claimId' | 'stepCount'> & { data: string }

const FENCE = `SELECT status, request, epoch, claim_id AS "claimId", step_count AS "stepCount", data
  FROM sessions JOIN runs ON runs.session_id = sessions.id WHERE runs.id = ? FOR UPDATE`

/**
 * Locks a claimed run, or gives nothing once another claim has taken it over. It must be the
 * first lock of its transaction.
 */
export async function lockClaimed(tx: Transaction, { run: claimed, draft }: Claim) {
  tx.locking(claimed.sessionId)
  const stored = await tx.sql.get<Fence>(FENCE, [claimed.id])
  if (!stored || supersedes(stored, claimed)) return undefined
  // A database server that crashes loses the last unsynced commits, while this process lives on.
  // To build on them would leave a gap, so the run goes on from what is stored, as after a crash.
  if (stored.epoch < claimed.epoch || stored.stepCount < draft.base) {
    throw new Error(`The store has lost the latest commits of run ${claimed.id}`)
  }
  return stored
}

export function supersedes(stored: Pick<Run, 'epoch' | 'claimId'>, claimed: Run): boolean {
  if (stored.epoch !== claimed.epoch) return stored.epoch > claimed.epoch
  return stored.claimId !== claimed.claimId
}
