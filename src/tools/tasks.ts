import { Type } from 'typebox'
import { defineTool, takes } from './tool.ts'

const taskId = Type.String({ pattern: '^\\w+$' })

export const Priority = Type.Integer({ minimum: -1_000_000, maximum: 1_000_000 })
export const Tags = Type.Array(Type.String({ maxLength: 200, pattern: '^[^\\x00-\\x1f]+$' }), {
  maxItems: 50,
})

export const taskCreate = defineTool({
  name: 'task_create',
  description: 'Start a task that runs by itself. Returns its id at once.',
  parameters: takes({
    agent: Type.String({ minLength: 1 }),
    input: Type.String({ minLength: 1 }),
    priority: Type.Optional(Priority),
    tags: Type.Optional(Tags),
  }),
  replay: 'atomic',
  run: (task, { team }) => team.createTask(task),
})

export const taskStatus = defineTool({
  name: 'task_status',
  description: "Get a task's status, and its result if it has ended.",
  parameters: takes({ taskId }),
  replay: 'atomic',
  run: (args, { team }) => team.taskStatus(args.taskId),
})

export const taskRespond = defineTool({
  name: 'task_respond',
  description: 'Answer the question of a task that you created, or have it retry its model.',
  parameters: takes({ taskId, message: Type.String() }),
  replay: 'atomic',
  run: (args, { team }) => team.respond(args.taskId, args.message),
})

export const taskSubscribe = defineTool({
  name: 'task_subscribe',
  description: 'Get a notice when a task ends or asks a question. Returns at once.',
  parameters: takes({ taskId }),
  replay: 'atomic',
  run: (args, { team }) => team.subscribe(args.taskId),
})

export const taskFail = defineTool({
  name: 'task_fail',
  description: 'Give up, because the job cannot be done. This ends the run as failed.',
  parameters: takes({ reason: Type.String({ minLength: 1 }) }),
  replay: 'atomic',
  run: async ({ reason }) => ({ text: reason, giveUp: true }),
})
