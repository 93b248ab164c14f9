// What an agent can do in its channel. The gateway and the native tool are two ways to these.
import { Type, type Static, type TObject, type TProperties } from 'typebox'
import { closed } from '../definitions/schema.ts'
import type { Sql } from '../engine/db.ts'
import { RequestError } from '../runtime/error.ts'
import { SeqQuery } from '../runtime/requests.ts'
import { inspect } from '../runtime/runs.ts'
import type { Runtime } from '../runtime/runtime.ts'
import { findChannel, type Channel, type Room } from './channel.ts'
import { draftOf } from './draft.ts'
import { history } from './messages.ts'
import { deleteProperty, prepareProperty, PROPERTY_KEYS, setProperty } from './properties.ts'
import { send, SEND_LIMITS } from './send.ts'
import { Id, NewTask, TaskChanges, TASK_STATUSES } from './shapes.ts'
import { changeTask, createTask } from './task-changes.ts'
import { findTask, listTasks, readTask, taskView, type Task } from './task.ts'
import type { Turn } from './turn.ts'
import { actorOf } from './wake.ts'

const { Optional } = Type
const PAGE = 20

export interface Command<Args = unknown> {
  takes: TObject
  /** Where it is refused. */
  needs?: 'collaboration' | 'main thread'
  /** Whatever it does outside the store. It may be done twice. */
  prepare?(runtime: Runtime, turn: Turn, args: Args): Promise<void>
  run(room: Room, turn: Turn, args: Args): Promise<object>
}

function command<Properties extends TProperties>(
  takes: Properties,
  rest: Omit<Command<Static<TObject<Properties>>>, 'takes'>,
): Command {
  return { takes: closed(takes), ...rest }
}

export function refusalOf({ needs }: Command, channel: Channel, turn: Turn) {
  if (needs === 'collaboration' && !channel.collaboration) {
    return new RequestError('collaboration_not_enabled', 'Collaboration is off in this channel.')
  }
  if (needs === 'main thread' && turn.taskId !== null) {
    const message = "Tasks are not listed or created from a task's thread."
    return new RequestError('task_thread_collection_not_allowed', message)
  }
  return undefined
}

async function taskFor(sql: Sql, turn: Turn, given: string | undefined): Promise<Task> {
  const ref = given ?? turn.taskId
  if (ref === null)
    throw new RequestError('invalid_request', "Outside a task's thread, name the task.")
  const task = await readTask(sql, ref)
  if (task && task.channelId !== turn.channelId) {
    throw new RequestError('channel_mismatch', 'That task belongs to another channel.')
  }
  return task ?? findTask(sql, turn.channelId, ref)
}

const taskId = Optional(Id)
const limit = Optional(Type.Integer({ minimum: 1, description: `${PAGE} at most.` }))
const paging = { before: Optional(Id), after: Optional(Id), limit }
const aside = { body: Type.String(), replyTo: Optional(Id), turnExecutionId: Optional(Id) }
const key = Type.String({ description: PROPERTY_KEYS.join(', ') })

function page({ tx, channel }: Room, query: Static<TObject<typeof paging>>, task?: Task) {
  const size = Math.min(query.limit ?? PAGE, PAGE)
  return history(tx.sql, channel.id, { ...query, taskId: task?.id, limit: size, latest: true })
}

function identityOf({ agent, channelId, taskId: thread, runId }: Turn) {
  return { agent, channelId, taskId: thread, turnExecutionId: runId }
}

export const commands: Record<string, Command> = {
  bootstrap: command(
    {},
    {
      async run({ tx, channel }, turn) {
        const task = turn.taskId === null ? undefined : await readTask(tx.sql, turn.taskId)
        const allowed = Object.entries(commands).filter(([, it]) => !refusalOf(it, channel, turn))
        const { id, name, collaboration } = channel
        return {
          ...identityOf(turn),
          channel: { id, name, collaboration },
          task: task ? await taskView(tx.sql, task) : null,
          commands: allowed.map(([words]) => words),
          send: { ...SEND_LIMITS, left: collaboration && !turn.sent ? 1 : 0 },
          statuses: TASK_STATUSES,
          propertyKeys: PROPERTY_KEYS,
        }
      },
    },
  ),
  whoami: command({}, { run: async (_, turn) => identityOf(turn) }),
  users: command(
    {},
    {
      needs: 'collaboration',
      run: async ({ channel }) => ({
        items: [
          ...channel.agents.map((name) => ({ name, kind: 'agent' })),
          ...channel.people.map((name) => ({ name, kind: 'person' })),
        ],
      }),
    },
  ),
  draft: command(
    {},
    {
      needs: 'collaboration',
      run: async ({ tx }, turn) => ({ draft: await draftOf(tx.sql, turn) }),
    },
  ),
  history: command(paging, { run: (room, _, query) => page(room, query) }),

  send: command(aside, { needs: 'collaboration', run: send }),
  mention: command(
    { ...aside, to: Id },
    {
      needs: 'collaboration',
      run: (room, turn, { to, ...args }) =>
        send(room, turn, { ...args, body: `<@${to}> ${args.body}` }),
    },
  ),

  'task list': command(
    { cursor: SeqQuery.properties.cursor },
    {
      needs: 'main thread',
      run: ({ tx, channel }, _, { cursor }) =>
        listTasks(tx.sql, channel.id, { cursor, limit: PAGE }),
    },
  ),
  'task create': command(NewTask.properties, {
    needs: 'main thread',
    run: async (room, turn, request) =>
      taskView(room.tx.sql, await createTask(room, request, await actorOf(room, turn))),
  }),
  'task get': command(
    { taskId },
    {
      run: async ({ tx }, turn, args) => taskView(tx.sql, await taskFor(tx.sql, turn, args.taskId)),
    },
  ),
  'task history': command(
    { taskId, ...paging },
    {
      run: async (room, turn, args) =>
        page(room, args, await taskFor(room.tx.sql, turn, args.taskId)),
    },
  ),
  'task update': command(
    { taskId, ...TaskChanges.properties },
    {
      async run(room, turn, { taskId: ref, ...changes }) {
        const task = await taskFor(room.tx.sql, turn, ref)
        return taskView(
          room.tx.sql,
          await changeTask(room, task, changes, await actorOf(room, turn)),
        )
      },
    },
  ),
  'task set-property': command(
    { taskId, key, value: Type.String() },
    {
      async prepare(runtime, turn, args) {
        const channel = await inspect(runtime, (sql) => findChannel(sql, turn.channelId))
        const task = await inspect(runtime, (sql) => taskFor(sql, turn, args.taskId))
        await prepareProperty(runtime, channel, task, args)
      },
      async run(room, turn, args) {
        const task = await taskFor(room.tx.sql, turn, args.taskId)
        return taskView(room.tx.sql, await setProperty(room, task, args))
      },
    },
  ),
  'task delete-property': command(
    { taskId, key },
    {
      async run(room, turn, args) {
        const task = await taskFor(room.tx.sql, turn, args.taskId)
        return taskView(room.tx.sql, await deleteProperty(room, task, args.key))
      },
    },
  ),
}
