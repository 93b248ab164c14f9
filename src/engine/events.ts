// What a run tells those who follow it. An event with a key replaces the earlier one with that key
// and moves to the end, so a reader with a cursor sees every change, and updates take no room.
import type { Sql } from './db.ts'
import { fromJson, type Row } from './records.ts'

export interface NewEvent {
  type: string
  key?: string
  data: Record<string, unknown>
}

export interface Event {
  seq: number
  type: string
  at: number
  data: Record<string, unknown>
}

/** The run must be locked, which is what keeps its numbers in the order of their commits. */
export async function insertEvent(
  sql: Sql,
  runId: string,
  at: number,
  { type, key, data }: NewEvent,
): Promise<void> {
  await sql.run(
    `INSERT INTO events (run_id, seq, key, type, at, data)
     VALUES (?, (SELECT COALESCE(MAX(seq), 0) + 1 FROM events WHERE run_id = ?), ?, ?, ?, ?)
     ON CONFLICT (run_id, key) WHERE key IS NOT NULL
     DO UPDATE SET seq = excluded.seq, type = excluded.type, at = excluded.at, data = excluded.data`,
    [runId, runId, key ?? null, type, at, JSON.stringify(data)],
  )
}

export async function readEvents(
  sql: Sql,
  runId: string,
  after: number,
  limit: number,
): Promise<Event[]> {
  const rows = await sql.all<Row<Event, 'data'>>(
    'SELECT seq, type, at, data FROM events WHERE run_id = ? AND seq > ? ORDER BY seq LIMIT ?',
    [runId, after, limit],
  )
  return rows.map((row) => ({ ...row, data: fromJson(row.data) }))
}
