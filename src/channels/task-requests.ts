// What people do with a channel's tasks. Each write is on disk when it returns.
import { admit, type Idempotency } from '../runtime/admit.ts'
import type { SeqQuery } from '../runtime/requests.ts'
import { inspect } from '../runtime/runs.ts'
import type { Runtime } from '../runtime/runtime.ts'
import { enter, findChannel, inChannel, type Room } from './channel.ts'
import { deleteProperty, prepareProperty, setProperty, type Property } from './properties.ts'
import type { NewTask, TaskChanges } from './shapes.ts'
import { changeTask, createTask } from './task-changes.ts'
import { findTask, listTasks, taskView, type Task } from './task.ts'

export interface TaskRef {
  channelId: string
  taskId: string
}

const PERSON = { kind: 'person' } as const

export function showTasks(runtime: Runtime, channelId: string, query: SeqQuery) {
  return inspect(runtime, async (sql) =>
    listTasks(sql, (await findChannel(sql, channelId)).id, query),
  )
}

export function showTask(runtime: Runtime, { channelId, taskId }: TaskRef) {
  return inspect(runtime, async (sql) => taskView(sql, await findTask(sql, channelId, taskId)))
}

export async function addTask(
  runtime: Runtime,
  channelId: string,
  request: NewTask,
  once?: Idempotency,
) {
  const taskId = await admit(runtime, once, async () => async (tx) => {
    return (await createTask(await enter(runtime, tx, channelId), request, PERSON)).id
  })
  return showTask(runtime, { channelId, taskId })
}

function change(
  runtime: Runtime,
  { channelId, taskId }: TaskRef,
  body: (room: Room, task: Task) => Promise<Task>,
) {
  return inChannel(runtime, channelId, async (room) => {
    const { sql } = room.tx
    return taskView(sql, await body(room, await findTask(sql, channelId, taskId)))
  })
}

export function updateTask(runtime: Runtime, ref: TaskRef, changes: TaskChanges) {
  return change(runtime, ref, (room, task) => changeTask(room, task, changes, PERSON))
}

export async function putProperty(runtime: Runtime, ref: TaskRef, property: Property) {
  const channel = await inspect(runtime, (sql) => findChannel(sql, ref.channelId))
  const seen = await inspect(runtime, (sql) => findTask(sql, ref.channelId, ref.taskId))
  await prepareProperty(runtime, channel, seen, property)
  return change(runtime, ref, (room, task) => setProperty(room, task, property))
}

export function removeProperty(runtime: Runtime, ref: TaskRef, key: string) {
  return change(runtime, ref, (room, task) => deleteProperty(room, task, key))
}
