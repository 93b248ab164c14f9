// The tools that an agent of our own has in a channel.
import { Type, type TProperties } from 'typebox'
import { RequestError } from '../runtime/error.ts'
import { inspect } from '../runtime/runs.ts'
import type { Runtime } from '../runtime/runtime.ts'
import { defineTool, takes, type Tool } from '../tools/tool.ts'
import { askUser } from '../tools/waiting.ts'
import { commands } from './commands.ts'
import { postQuestion } from './outcome.ts'
import { perform } from './perform.ts'
import { SEND_LIMITS } from './send.ts'
import { readTurn } from './turn.ts'

/** The tool knows which turn it is in, so the model is not asked. */
const TURN_ID = 'turnExecutionId'

const argumentsOf = (properties: TProperties) =>
  Object.entries(properties).filter(([name]) => name !== TURN_ID)

function channelTool(runtime: Runtime): Tool {
  const usage = Object.entries(commands).map(([name, command]) => {
    const names = argumentsOf(command.takes.properties).map(([argument]) => argument)
    return `${name}(${names.join(', ')})`
  })
  const all = Object.values(commands).flatMap((command) => argumentsOf(command.takes.properties))
  return defineTool({
    name: 'channel',
    description:
      `Read this channel and work on its tasks. The commands: ${usage.join('; ')}. ` +
      "In a task's thread, taskId may be left out. send and mention get a member's attention while " +
      `you go on: once a turn, one line of ${SEND_LIMITS.words} words at most.`,
    parameters: takes({
      ...Object.fromEntries(all.map(([name, schema]) => [name, Type.Optional(schema)])),
      command: Type.Enum(Object.keys(commands)),
    }),
    replay: 'keyed',
    async run({ command: name, ...given }, { runId, key }) {
      const turn = await inspect(runtime, (sql) => readTurn(sql, runId))
      if (!turn) return { text: 'The channel did not start this run.', failed: true }
      const args = commands[name]?.takes.properties[TURN_ID]
        ? { ...given, [TURN_ID]: runId }
        : given
      try {
        return JSON.stringify(await perform(runtime, turn, { name, args, key }))
      } catch (error) {
        if (!(error instanceof RequestError)) throw error
        return { text: `${error.code}: ${error.message}`, failed: true }
      }
    },
  })
}

/** A question in a channel is asked aloud, so that someone can reply to it. */
function askAloud(runtime: Runtime): Tool<{ question: string }> {
  return {
    ...askUser,
    run: async ({ question }, { runId }) => ({
      text: '',
      pending: { kind: 'question', question },
      effects: [{ kind: 'write', perform: (tx) => postQuestion(runtime, tx, runId, question) }],
    }),
  }
}

export function channelTools(runtime: Runtime): Tool[] {
  return [channelTool(runtime), askAloud(runtime)]
}
