// Signals: stored messages that wake a waiting run. A signal is deleted when a step consumes it.
import { readRun, type Address, type Run } from './records.ts'
import type { Transaction } from './transaction.ts'

/** Stores a signal, and wakes the run that waits for it. A run that has ended takes none. */
export async function signal(
  tx: Transaction,
  to: Address,
  name: string,
  payload: unknown,
): Promise<void> {
  const session = await tx.lockSession(to.sessionId)
  if (!session) return
  const runId = to.runId ?? session.activeRunId
  const run = runId === null ? undefined : await readRun(tx.sql, runId)
  if (run?.outcome) return

  // Numbered by a counter, since a number that came free could be consumed by mistake.
  await tx.sql.run('UPDATE sessions SET signal_count = signal_count + 1 WHERE id = ?', [session.id])
  await tx.sql.run(
    `INSERT INTO signals (session_id, seq, run_id, name, payload)
     SELECT id, signal_count, ?, ?, ? FROM sessions WHERE id = ?`,
    [to.runId, name, JSON.stringify(payload), session.id],
  )
  if (run?.waiting?.signals.includes(name)) await tx.wake(run)
}

/** Whether one of the named signals is there for a locked run. */
export async function hasSignal(tx: Transaction, run: Run, names: string[]): Promise<boolean> {
  if (names.length === 0) return false
  const unread = await tx.sql.all<{ name: string }>(
    'SELECT name FROM signals WHERE session_id = ? AND (run_id = ? OR run_id IS NULL)',
    [run.sessionId, run.id],
  )
  return unread.some(({ name }) => names.includes(name))
}

export async function watch(
  tx: Transaction,
  watchedId: string,
  to: Address,
  name: string,
): Promise<void> {
  const watched = await tx.lockRun(watchedId)
  if (!watched || watched.run.outcome) return signal(tx, to, name, { runId: watchedId })
  await tx.sql.run(
    `INSERT INTO watches (watched_id, session_id, name, run_id) VALUES (?, ?, ?, ?)
     ON CONFLICT DO NOTHING`,
    [watchedId, to.sessionId, name, to.runId],
  )
}

/** Fires and removes the watches on a locked run that has just ended. */
export async function tellWatchers(tx: Transaction, run: Run): Promise<void> {
  const watches = await tx.sql.all<Address & { name: string }>(
    `SELECT session_id AS "sessionId", run_id AS "runId", name FROM watches
     WHERE watched_id = ? ORDER BY session_id`,
    [run.id],
  )
  if (watches.length === 0) return
  await tx.sql.run('DELETE FROM watches WHERE watched_id = ?', [run.id])
  for (const { name, ...to } of watches) await signal(tx, to, name, { runId: run.id })
}
