// Creating and changing a task, for people and agents alike.
import { isDeepStrictEqual } from 'node:util'
import { RequestError } from '../runtime/error.ts'
import { time } from '../runtime/views.ts'
import { membersOf, type Room } from './channel.ts'
import { resetHeartbeat, rhythmOf } from './heartbeat.ts'
import { TASK_STATUSES, type NewTask, type TaskChanges } from './shapes.ts'
import { joined, saveTask, type Task } from './task.ts'
import { readTurn } from './turn.ts'
import { wake, type Actor } from './wake.ts'
import { assignment } from './wording.ts'

export async function createTask(room: Room, request: NewTask, by: Actor): Promise<Task> {
  const { runtime, tx, channel } = room
  const last = await tx.sql.get<{ seq: number | null }>(
    'SELECT MAX(seq) AS seq FROM channel_tasks WHERE channel_id = ?',
    [channel.id],
  )
  const blank: Task = {
    id: runtime.services.ids('tsk'),
    channelId: channel.id,
    seq: (last?.seq ?? 0) + 1,
    title: '',
    description: '',
    status: 'open',
    assignee: null,
    participants: [],
    properties: {},
    heartbeatIntervalMs: null,
    heartbeatPrompt: null,
    createdAt: time(tx.now),
    pulse: 0,
  }
  return changeTask(room, blank, request, by)
}

export async function changeTask(room: Room, before: Task, changes: TaskChanges, by: Actor) {
  const { runtime, channel } = room
  const given = JSON.parse(
    runtime.services.secrets().redact(JSON.stringify(changes)),
  ) as TaskChanges
  const status = TASK_STATUSES.find((known) => known === (given.status ?? before.status))
  if (!status)
    throw new RequestError('invalid_status', `A status is one of ${TASK_STATUSES.join(', ')}.`)
  if (given.assignee && !membersOf(channel).includes(given.assignee)) {
    const members = membersOf(channel).join(', ')
    throw new RequestError(
      'invalid_request',
      `assignee: "${given.assignee}" is none of ${members}.`,
    )
  }

  const task = joined({ ...before, ...given, status }, by.name, given.assignee)
  if (!isDeepStrictEqual(rhythmOf(channel, before), rhythmOf(channel, task))) {
    task.pulse += 1
    await resetHeartbeat(room, task)
  }
  await saveTask(room, task)
  if (task.assignee !== before.assignee) await handOver(room, task, by)
  return task
}

async function handOver(room: Room, task: Task, by: Actor): Promise<void> {
  const { assignee: agent } = task
  if (agent === null || !room.channel.agents.includes(agent)) return
  // An agent that takes a task from within its thread is already having the turn.
  const turn = by.kind === 'agent' ? await readTurn(room.tx.sql, by.runId) : undefined
  if (turn?.agent === agent && turn.taskId === task.id) return
  const result = await wake(room, { agent, task, by, text: assignment(task) })
  // No message records the assignment, so whoever made it must hear that it would start nothing.
  if (typeof result !== 'string') {
    throw new RequestError('invalid_request', `${agent} cannot take the task now. ${result.detail}`)
  }
}
