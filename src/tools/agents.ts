import { Type } from 'typebox'
import { defineTool, takes } from './tool.ts'

const agent = Type.String({ pattern: '^[^\\x00-\\x1f]+$' })
const message = Type.String({ minLength: 1 })
const runId = Type.Optional(Type.String({ description: 'Picks one, if it has several runs' }))

export const agentSpawn = defineTool({
  name: 'agent_spawn',
  description: 'Give a job to a fresh sub-agent and wait for its result.',
  parameters: takes({
    agent,
    instruction: Type.String({ minLength: 1, description: 'All that it needs to know' }),
    returnMode: Type.Optional(
      Type.Enum(['summary', 'raw', 'lastMessage'], { description: 'raw is all that it said' }),
    ),
  }),
  replay: 'atomic',
  waits: true,
  run: (job, { team }) => team.spawn(job),
})

export const agentMessage = defineTool({
  name: 'agent_message',
  description: 'Send an agent a message and wait for its answer.',
  parameters: takes({ agent, message, runId }),
  replay: 'atomic',
  waits: true,
  run: (letter, { team }) => team.ask(letter),
})

export const agentSend = defineTool({
  name: 'agent_send',
  description: 'Send an agent a message without waiting.',
  parameters: takes({
    agent,
    message,
    runId,
    followup: Type.Optional(Type.Boolean({ description: 'Hold it until the agent has finished' })),
  }),
  replay: 'atomic',
  run: (letter, { team }) => team.send(letter),
})
