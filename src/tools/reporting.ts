// Tools that tell whoever follows the run's events how it is going.
import { Type } from 'typebox'
import { defineTool, takes } from './tool.ts'

/** Progress is kept in the run's state, which is small. */
const MAX_PROGRESS_CHARS = 4000

export const logWrite = defineTool({
  name: 'log_write',
  description: "Add a line to this run's log, for its operators.",
  parameters: takes({
    message: Type.String({ minLength: 1, maxLength: 10_000 }),
    level: Type.Optional(Type.Enum(['debug', 'info', 'warn', 'error'])),
  }),
  replay: 'atomic',
  run: async ({ message, level = 'info' }) => ({
    text: 'Logged.',
    effects: [{ kind: 'publish', event: { type: 'log', data: { level, message } } }],
  }),
})

export const progressPush = defineTool({
  name: 'progress_push',
  description: 'Report progress to whoever is watching this run.',
  parameters: takes({
    data: Type.Unknown({ description: 'Any JSON, such as {"done":3,"of":10}' }),
  }),
  replay: 'atomic',
  async run({ data }) {
    if (JSON.stringify(data).length > MAX_PROGRESS_CHARS) {
      throw new Error(`Progress may be up to ${MAX_PROGRESS_CHARS} characters of JSON.`)
    }
    return {
      text: 'Reported.',
      progress: { data },
      effects: [{ kind: 'publish', event: { type: 'custom', data: { data } } }],
    }
  },
})
