// Signals: stored messages that wake a waiting run. A signal is deleted when a step consumes it.
import { readRun, type Address, type Run, type Status } from './records.ts'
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

export interface Watch {
  watchedId: string
  to: Address
  /** Of the signal, whose payload is a `Sighting`. */
  name: string
  /** Also signal each time that the run waits for this reason. */
  reason: string | null
}

export interface Sighting {
  runId: string
  /** Absent when the run has ended. */
  waitId?: string
}

/** Asks for a signal when a run ends. If it already has, the signal is sent at once. */
export async function watch(tx: Transaction, terms: Watch): Promise<void> {
  const { watchedId, to, name, reason } = terms
  const watched = await tx.lockRun(watchedId)
  if (!watched || watched.run.outcome) return signal(tx, to, name, { runId: watchedId })
  const added = await tx.sql.change(
    `INSERT INTO watches (watched_id, session_id, name, run_id, reason) VALUES (?, ?, ?, ?, ?)
     ON CONFLICT DO NOTHING`,
    [watchedId, to.sessionId, name, to.runId, reason],
  )
  const { waiting } = watched.run
  if (added && waiting?.reason === reason) {
    await signal(tx, to, name, { runId: watchedId, waitId: waiting.id })
  }
}

export async function unwatch(tx: Transaction, watchedId: string, runId: string): Promise<void> {
  await tx.sql.run('DELETE FROM watches WHERE watched_id = ? AND run_id = ?', [watchedId, runId])
}

/** Runs of this mode that have ended with this status, or with `waiting`, that need a person. */
export const modeTopic = (mode: string, status: Status) => `mode ${mode} ${status}`
/** Runs of this tree that have ended, or need a person. */
export const treeTopic = (rootId: string) => `tree ${rootId}`

/** Replaces the topics that send a session the signal `name`. A subscription is never used up. */
export async function subscribe(
  tx: Transaction,
  sessionId: string,
  name: string,
  topics: string[],
): Promise<void> {
  await tx.ensureLocked(sessionId)
  await tx.sql.run('DELETE FROM subscriptions WHERE session_id = ? AND name = ?', [sessionId, name])
  for (const topic of topics) {
    await tx.sql.run('INSERT INTO subscriptions (topic, session_id, name) VALUES (?, ?, ?)', [
      topic,
      sessionId,
      name,
    ])
  }
}

/** Tells the subscribers to a locked run's topics that it has just ended, or needs a person. */
export async function tellSubscribers(tx: Transaction, run: Run): Promise<void> {
  const subscriptions = await tx.sql.all<{ sessionId: string; name: string }>(
    `SELECT session_id AS "sessionId", name FROM subscriptions WHERE topic IN (?, ?)
     ORDER BY session_id DESC, name`,
    [modeTopic(run.mode, run.status), treeTopic(run.rootId)],
  )
  const sighting: Sighting = { runId: run.id, waitId: run.waiting?.id }
  for (const { sessionId, name } of subscriptions)
    await signal(tx, { sessionId, runId: null }, name, sighting)
}

/** Tells the watchers of a locked run that has just parked or ended. An end uses a watch up. */
export async function tellWatchers(tx: Transaction, { id, waiting }: Run): Promise<void> {
  const watches = await tx.sql.all<Address & Pick<Watch, 'name' | 'reason'>>(
    `SELECT session_id AS "sessionId", run_id AS "runId", name, reason FROM watches
     WHERE watched_id = ? ORDER BY session_id DESC, name`,
    [id],
  )
  const sighting: Sighting = { runId: id, waitId: waiting?.id }
  for (const { name, reason, ...to } of watches) {
    if (!waiting || waiting.reason === reason) await signal(tx, to, name, sighting)
  }
  // Only now, with their sessions locked: a watcher that holds its own may be deleting its watch.
  if (watches.length > 0 && !waiting) {
    await tx.sql.run('DELETE FROM watches WHERE watched_id = ?', [id])
  }
}
