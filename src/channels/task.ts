// A channel task's record. It is changed only under its channel's lock, so no write undoes another.
import type { Sql } from '../engine/db.ts'
import { readSession } from '../engine/records.ts'
import { RequestError } from '../runtime/error.ts'
import { DEFAULT_LIMIT, pageOf } from '../runtime/paging.ts'
import type { SeqQuery } from '../runtime/requests.ts'
import type { Page } from '../runtime/views.ts'
import { records, type Room } from './channel.ts'
import { sessionIdOf } from './seat.ts'
import type { TaskView } from './shapes.ts'

export const SESSION_PROPERTY = 'agent.session_id'

export interface Task extends TaskView {
  channelId: string
  /** Raised whenever the heartbeat is set anew. A beat with an older number does nothing. */
  pulse: number
}

export async function readTask(sql: Sql, id: string): Promise<Task | undefined> {
  return (await records<Task>(sql, 'SELECT data FROM channel_tasks WHERE id = ?', [id]))[0]
}

/** By its id, or by its number in the channel. */
export async function findTask(sql: Sql, channelId: string, ref: string): Promise<Task> {
  const byNumber = 'SELECT data FROM channel_tasks WHERE channel_id = ? AND seq = ?'
  const task = /^\d{1,9}$/.test(ref)
    ? (await records<Task>(sql, byNumber, [channelId, Number(ref)]))[0]
    : await readTask(sql, ref)
  if (task?.channelId === channelId) return task
  throw new RequestError('not_found', `This channel has no task "${ref}".`)
}

export async function saveTask({ tx }: Room, task: Task): Promise<void> {
  await tx.sql.run(
    `INSERT INTO channel_tasks (id, channel_id, seq, data) VALUES (?, ?, ?, ?)
     ON CONFLICT (id) DO UPDATE SET data = excluded.data`,
    [task.id, task.channelId, task.seq, JSON.stringify(task)],
  )
}

export function joined(task: Task, ...names: (string | null | undefined)[]): Task {
  const participants = new Set([...task.participants, ...names.flatMap((name) => name ?? [])])
  return { ...task, participants: [...participants] }
}

export async function listTasks(sql: Sql, channelId: string, query: SeqQuery) {
  const { limit = DEFAULT_LIMIT, cursor = 0 } = query
  const rows = await records<Task>(
    sql,
    'SELECT data FROM channel_tasks WHERE channel_id = ? AND seq > ? ORDER BY seq LIMIT ?',
    [channelId, cursor, limit + 1],
  )
  const { items, nextCursor } = pageOf(rows, limit, ({ seq }) => seq)
  const page: Page<TaskView> = { items: [], nextCursor }
  for (const task of items) page.items.push(await taskView(sql, task))
  return page
}

/** The host's own property is read from the assignee's session, so it is never out of date. */
export async function taskView(sql: Sql, task: Task): Promise<TaskView> {
  const { channelId, pulse: _, ...view } = task
  if (task.assignee === null) return view
  const id = sessionIdOf({ channelId, taskId: task.id, agent: task.assignee })
  const data: { provider?: { sessionId?: string } } = (await readSession(sql, id))?.data ?? {}
  const hosted = data.provider?.sessionId
  return hosted ? { ...view, properties: { ...view.properties, [SESSION_PROPERTY]: hosted } } : view
}
