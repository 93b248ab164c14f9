// A channel's record, and the lock under which everything in the channel is changed.
import type { Sql } from '../engine/db.ts'
import { open } from '../engine/lifecycle.ts'
import type { Transaction } from '../engine/transaction.ts'
import { RequestError } from '../runtime/error.ts'
import type { Runtime } from '../runtime/runtime.ts'
import { BACKGROUND } from '../steps/background.ts'
import type { ChannelView, CompactionView, Unheard } from './shapes.ts'

export interface Channel extends ChannelView {
  /** The latest message that was meant to wake someone and did not. */
  wokeNobody: Unheard | null
  compactions: (CompactionView & { agent: string })[]
  /** The sends of the last minute. */
  cooldowns: { from: string; to: string; until: number }[]
}

/** A transaction that holds a channel's lock, and the channel as it is in there. */
export interface Room {
  runtime: Runtime
  tx: Transaction
  channel: Channel
}

/** Each of the channels' tables keeps its record as JSON, beside the columns that find it. */
export async function records<T>(sql: Sql, ...query: Parameters<Sql['all']>): Promise<T[]> {
  return (await sql.all<{ data: string }>(...query)).map(({ data }) => JSON.parse(data) as T)
}

export async function findChannel(sql: Sql, id: string): Promise<Channel> {
  const [channel] = await records<Channel>(sql, 'SELECT data FROM channels WHERE id = ?', [id])
  if (channel) return channel
  throw new RequestError('not_found', `There is no channel with the id "${id}".`)
}

/**
 * The lock is that of a hidden session with the channel's id, so the engine's lock order covers it.
 * That id sorts below those of agents' sessions: a turn that ends may wait for its channel.
 */
export async function enter(runtime: Runtime, tx: Transaction, id: string): Promise<Room> {
  while (!(await tx.lockSession(id))) {
    await open(tx, { id, agent: '', mode: BACKGROUND, data: { allow: [] } })
  }
  return { runtime, tx, channel: await findChannel(tx.sql, id) }
}

export function inChannel<T>(runtime: Runtime, id: string, body: (room: Room) => Promise<T>) {
  return runtime.engine.write(async (tx) => body(await enter(runtime, tx, id)), { sync: true })
}

export async function amendChannel({ tx, channel }: Room, changes: Partial<Channel>) {
  const data = JSON.stringify(Object.assign(channel, changes))
  await tx.sql.run('UPDATE channels SET data = ? WHERE id = ?', [data, channel.id])
}

export function membersOf({ agents, people }: Channel): string[] {
  return [...agents, ...people]
}

export function channelView(channel: Channel): ChannelView {
  const { id, name, agents, people, collaboration, workspace, createdAt } = channel
  return { id, name, agents, people, collaboration, workspace, createdAt }
}
