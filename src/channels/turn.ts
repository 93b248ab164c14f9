// What a channel keeps about a turn, beside the run that it is. It outlives the run's retention.
import type { Sql } from '../engine/db.ts'
import { records, type Room } from './channel.ts'
import type { Seat } from './seat.ts'
import type { TurnView } from './shapes.ts'

export interface Turn extends Seat {
  runId: string
  /** The person's message that it answers. */
  replyTo: string | null
  /** It has posted a question that no message has answered yet. */
  asking?: boolean
  /** It has used its one send. */
  sent?: boolean
  /** Its latest call of the tool, which is the only one that a crash can repeat. */
  call?: { key: string; result: unknown }
  ending?: Pick<TurnView, 'status' | 'posted' | 'detail'>
}

async function first(sql: Sql, condition: string, ...values: string[]): Promise<Turn | undefined> {
  return (await records<Turn>(sql, `SELECT data FROM channel_turns WHERE ${condition}`, values))[0]
}

export const readTurn = (sql: Sql, runId: string) => first(sql, 'run_id = ?', runId)

export const turnWithToken = (sql: Sql, hash: string) => first(sql, 'token_hash = ?', hash)

export const lastTurnOf = (sql: Sql, channelId: string, agent: string) =>
  first(sql, 'channel_id = ? AND agent = ? ORDER BY run_id DESC LIMIT 1', channelId, agent)

export async function insertTurn({ tx }: Room, turn: Turn): Promise<void> {
  await tx.sql.run(
    'INSERT INTO channel_turns (run_id, channel_id, agent, data) VALUES (?, ?, ?, ?)',
    [turn.runId, turn.channelId, turn.agent, JSON.stringify(turn)],
  )
}

export async function amendTurn({ tx }: Room, turn: Turn, changes: Partial<Turn>): Promise<void> {
  const data = JSON.stringify(Object.assign(turn, changes))
  await tx.sql.run('UPDATE channel_turns SET data = ? WHERE run_id = ?', [data, turn.runId])
}

export async function setToken({ tx }: Room, runId: string, hash: string | null): Promise<void> {
  await tx.sql.run('UPDATE channel_turns SET token_hash = ? WHERE run_id = ?', [hash, runId])
}
