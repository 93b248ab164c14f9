// The messages of a thread. They are numbered under the channel's lock and paged by that number, so
// neither equal times nor commits out of order can make a reader skip one.
import type { Sql } from '../engine/db.ts'
import { RequestError } from '../runtime/error.ts'
import { DEFAULT_LIMIT, pageOf, where } from '../runtime/paging.ts'
import type { Page } from '../runtime/views.ts'
import { records, type Room } from './channel.ts'
import type { HistoryQuery, Message } from './shapes.ts'

export function mentionsIn(body: string): string[] {
  return [...body.matchAll(/<@([^<>\n]{1,100})>/g)].flatMap(([, name]) => name ?? [])
}

export async function findMessage(sql: Sql, channelId: string, id: string): Promise<Message> {
  const [message] = await records<Message>(
    sql,
    'SELECT data FROM channel_messages WHERE id = ? AND channel_id = ?',
    [id, channelId],
  )
  if (message) return message
  throw new RequestError('not_found', `This channel has no message with the id "${id}".`)
}

export async function lastSeq({ tx, channel }: Room, taskId: string | null): Promise<number> {
  const row = await tx.sql.get<{ seq: number | null }>(
    'SELECT MAX(seq) AS seq FROM channel_messages WHERE channel_id = ? AND thread = ?',
    [channel.id, taskId ?? ''],
  )
  return row?.seq ?? 0
}

export async function insertMessage({ tx, channel }: Room, message: Message): Promise<void> {
  await tx.sql.run(
    'INSERT INTO channel_messages (id, channel_id, thread, seq, data) VALUES (?, ?, ?, ?, ?)',
    [message.id, channel.id, message.taskId ?? '', message.seq, JSON.stringify(message)],
  )
  // Wakes those who listen to the channel as they would to a run's events.
  tx.published.add(channel.id)
}

interface Range {
  taskId: string | null
  after?: number
  before?: number
  /** The end of the range that is kept, if it holds more than `limit`. */
  keep: 'oldest' | 'newest'
  limit: number
}

/** Oldest first. The cursor is the message at which the range was cut. */
export async function readRange(sql: Sql, channelId: string, range: Range): Promise<Page<Message>> {
  const { keep, limit } = range
  const [conditions, parameters] = where({
    'channel_id = ?': channelId,
    'thread = ?': range.taskId ?? '',
    'seq > ?': range.after,
    'seq < ?': range.before,
  })
  const rows = await records<Message>(
    sql,
    `SELECT data FROM channel_messages WHERE ${conditions}
     ORDER BY seq ${keep === 'newest' ? 'DESC' : 'ASC'} LIMIT ?`,
    [...parameters, limit + 1],
  )
  const page = pageOf(rows, limit, ({ id }) => id)
  if (keep === 'newest') page.items.reverse()
  return page
}

export async function history(sql: Sql, channelId: string, query: HistoryQuery) {
  const { before, after, cursor, latest, taskId = null, limit = DEFAULT_LIMIT } = query
  const seqOf = async (id: string | undefined) => {
    if (id === undefined) return undefined
    const message = await findMessage(sql, channelId, id)
    if (message.taskId === taskId) return message.seq
    throw new RequestError('invalid_request', `The message ${id} is in another thread.`)
  }
  const backwards = after === undefined && (before !== undefined || latest === true)
  return readRange(sql, channelId, {
    taskId,
    limit,
    keep: backwards ? 'newest' : 'oldest',
    after: await seqOf(backwards ? after : (cursor ?? after)),
    before: await seqOf(backwards ? (cursor ?? before) : before),
  })
}
