// Who waits for whom. A run cannot end before the runs that it watches, nor start before those
// ahead of it in its session, so a cycle of these is a deadlock.
import type { Sql } from './db.ts'

export interface Link {
  id: string
  agent: string
}

/** The unfinished runs that a run has a watch of its own on. One that has ended waits for none. */
export function watchedBy(sql: Sql, runId: string): Promise<Link[]> {
  return sql.all<Link>(
    `SELECT runs.id, runs.agent FROM watches JOIN runs ON runs.id = watches.watched_id
     JOIN runs AS own ON own.id = watches.run_id AND own.ended_at IS NULL
     WHERE watches.run_id = ? ORDER BY runs.id`,
    [runId],
  )
}

/** The unfinished runs of a session: its active one, and its queue. */
export function unfinishedIn(sql: Sql, sessionId: string): Promise<Link[]> {
  return sql.all<Link>(
    'SELECT id, agent FROM runs WHERE session_id = ? AND ended_at IS NULL ORDER BY id',
    [sessionId],
  )
}

function aheadOf(sql: Sql, runId: string): Promise<Link[]> {
  return sql.all<Link>(
    `SELECT other.id, other.agent FROM runs AS own
     JOIN sessions ON sessions.id = own.session_id AND sessions.active_run_id <> own.id
     JOIN runs AS other ON other.session_id = own.session_id AND other.ended_at IS NULL
     WHERE own.id = ? AND own.ended_at IS NULL
       AND (other.id < own.id OR other.id = sessions.active_run_id)`,
    [runId],
  )
}

/** A chain of waits that leads from one of `starts` to the run `goal`, both ends included. */
export async function chainTo(sql: Sql, starts: Link[], goal: string): Promise<Link[] | undefined> {
  const chains = new Map(starts.map((link) => [link.id, [link]]))
  for (const [id, chain] of chains) {
    if (id === goal) return chain
    for (const link of [...(await watchedBy(sql, id)), ...(await aheadOf(sql, id))]) {
      if (!chains.has(link.id)) chains.set(link.id, [...chain, link])
    }
  }
  return undefined
}
