// How a run comes to be, parks and ends, and what an operator can do to it in between.
import {
  readRun,
  type NewRun,
  type NewSession,
  type Outcome,
  type Run,
  type Wait,
} from './records.ts'
import { hasSignal, tellSubscribers, tellWatchers } from './signals.ts'
import type { Transaction } from './transaction.ts'

/** Opens a session, or locks the one that exists, so that it is not deleted under its next run. */
export async function open(tx: Transaction, session: NewSession): Promise<void> {
  const opened = await tx.sql.change(
    `INSERT INTO sessions (id, agent, mode, data, created_at, updated_at) VALUES (?, ?, ?, ?, ?, ?)
     ON CONFLICT DO NOTHING`,
    [session.id, session.agent, session.mode, JSON.stringify(session.data), tx.now, tx.now],
  )
  if (!opened && !(await tx.lockSession(session.id))) await open(tx, session)
}

/** Changes some keys of a session's data. */
export async function amend(tx: Transaction, sessionId: string, changes: object): Promise<void> {
  const session = await tx.lockSession(sessionId)
  if (!session) return
  const data = JSON.stringify({ ...session.data, ...changes })
  await tx.sql.run('UPDATE sessions SET data = ? WHERE id = ?', [data, sessionId])
}

/** Queues a run in its session. */
export async function start(tx: Transaction, run: NewRun): Promise<void> {
  const session = await tx.lockSession(run.sessionId)
  if (!session) throw new Error(`Session ${run.sessionId} does not exist`)
  await tx.sql.run(
    `INSERT INTO runs (id, session_id, parent_id, root_id, workflow, agent, mode, priority, urgent,
       status, step, state, entered_at, created_at)
     VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, 'pending', ?, ?, ?, ?)`,
    [
      run.id,
      run.sessionId,
      run.parentId,
      run.rootId,
      run.workflow,
      run.agent,
      run.mode,
      run.priority,
      Number(run.urgent),
      run.step,
      JSON.stringify(run.state),
      tx.now,
      tx.now,
    ],
  )
  await tx.sql.run('INSERT INTO inputs (run_id, input, tags) VALUES (?, ?, ?)', [
    run.id,
    JSON.stringify(run.input),
    JSON.stringify(run.tags),
  ])
  for (const tag of new Set(run.tags)) {
    await tx.sql.run('INSERT INTO tags (tag, run_id) VALUES (?, ?)', [tag, run.id])
  }
  await activate(tx, session.id, session.activeRunId ?? run.id)
}

/**
 * Makes a run its session's active one. If it already is, it is announced all the same: a process
 * that advances only the work it was asked about has then been asked about this run.
 */
async function activate(tx: Transaction, sessionId: string, runId: string | null): Promise<void> {
  await tx.sql.run('UPDATE sessions SET active_run_id = ?, updated_at = ? WHERE id = ?', [
    runId,
    tx.now,
    sessionId,
  ])
  const run = runId === null ? undefined : await readRun(tx.sql, runId)
  if (run?.status === 'pending' && run.dueAt === null) await tx.wake(run)
  else if (run) tx.changed.set(run.id, run)
}

/** Parks a locked run, unless a request or a signal that has already come would wake it. */
export async function park(tx: Transaction, run: Run, wait: Wait): Promise<void> {
  const requested = run.request === 'cancel' || (run.request === 'pause' && !wait.person)
  // `close` heeds no request, and would only come back here.
  const overruled = requested && run.step !== 'close'
  if (overruled || (await hasSignal(tx, run, wait.signals))) await tx.wake(run)
  else await sleep(tx, run, wait)
}

/** Parks a locked run in a wait of the engine's own, which only `resume` or `cancel` ends. */
export function halt(tx: Transaction, run: Run, reason: 'crash_loop' | 'paused'): Promise<void> {
  const id = `${run.id}-${run.stepCount}-${reason}`
  const detail = { step: run.step }
  return sleep(tx, run, { id, reason, detail, signals: [], until: null, person: true })
}

async function sleep(tx: Transaction, run: Run, waiting: Wait): Promise<void> {
  const { until } = waiting
  // The column takes whole milliseconds, and only so many.
  const dueAt = until && Math.min(Math.max(0, Math.ceil(until)), Number.MAX_SAFE_INTEGER)
  const parked = await tx.update(run, { status: 'waiting', waiting, dueAt })
  await tellWatchers(tx, parked)
  if (waiting.person) await tellSubscribers(tx, parked)
}

/** Ends a locked run, tells its watchers, and hands its session to the next run in the queue. */
export async function finish(tx: Transaction, run: Run, outcome: Outcome): Promise<void> {
  const { status } = outcome
  const closed = { request: null, dueAt: null, waiting: null, endedAt: tx.now }
  const ended = await tx.update(run, { status, outcome, ...closed })
  await tx.sql.run('DELETE FROM signals WHERE session_id = ? AND run_id = ?', [
    run.sessionId,
    run.id,
  ])
  if (!isQueued(run)) {
    const following = await tx.sql.get<{ id: string }>(
      'SELECT id FROM runs WHERE session_id = ? AND ended_at IS NULL ORDER BY id LIMIT 1',
      [run.sessionId],
    )
    await activate(tx, run.sessionId, following?.id ?? null)
  }
  await tellWatchers(tx, ended)
  await tellSubscribers(tx, ended)
}

export function isQueued(run: Run): boolean {
  return run.status === 'pending' && run.dueAt === null
}

/** A run that is still queued has nothing to close, and ends here. Any other goes through `close`. */
export async function cancel(tx: Transaction, run: Run): Promise<void> {
  if (run.outcome) return
  if (isQueued(run)) await finish(tx, run, { status: 'cancelled' })
  else if (run.status === 'waiting') await tx.wake(run, { request: 'cancel' })
  else await tx.update(run, { request: 'cancel' })
}

/** The run parks before its next step. One that needs a person can still be answered meanwhile. */
export async function pause(tx: Transaction, run: Run): Promise<void> {
  if (run.outcome || run.request) return
  if (run.waiting && !run.waiting.person) await tx.wake(run, { request: 'pause' })
  else await tx.update(run, { request: 'pause' })
}

/** Lifts a pause, and ends a wait that only a person can end and that takes no answer. */
export async function resume(tx: Transaction, run: Run): Promise<void> {
  if (run.outcome) return
  const request = run.request === 'cancel' ? run.request : null
  if (run.waiting?.person && run.waiting.signals.length === 0) await tx.wake(run, { request })
  else await tx.update(run, { request })
}
