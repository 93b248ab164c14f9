// An agent's place in one thread: its session, and how far it has been shown the thread.
import { hash } from 'node:crypto'
import type { Sql } from '../engine/db.ts'

/** This is the `venue` of the session's data. */
export interface Seat {
  channelId: string
  taskId: string | null
  agent: string
}

export function sessionIdOf({ channelId, taskId, agent }: Seat): string {
  return `ses_seat${hash('sha256', JSON.stringify([channelId, taskId, agent])).slice(0, 22)}`
}

export async function seenAt(sql: Sql, { channelId, taskId, agent }: Seat): Promise<number> {
  const row = await sql.get<{ seen: number }>(
    'SELECT seen FROM channel_seats WHERE channel_id = ? AND agent = ? AND thread = ?',
    [channelId, agent, taskId ?? ''],
  )
  return row?.seen ?? 0
}

export async function markSeen(sql: Sql, { channelId, taskId, agent }: Seat, seq: number) {
  await sql.run(
    `INSERT INTO channel_seats (channel_id, agent, thread, seen) VALUES (?, ?, ?, ?)
     ON CONFLICT (channel_id, agent, thread) DO UPDATE SET seen = excluded.seen`,
    [channelId, agent, taskId ?? '', seq],
  )
}
