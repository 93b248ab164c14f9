// Tools that wait. None of them holds anything meanwhile: the run parks, and `join` has the result.
import { Type } from 'typebox'
import { defineTool, takes } from './tool.ts'

const TEN_YEARS = 10 * 365 * 24 * 60 * 60
const Seconds = Type.Number({ minimum: 0, maximum: TEN_YEARS })

export const SignalName = Type.String({ maxLength: 100, pattern: '^[\\w.:-]+$' })

const after = (now: number, seconds: number) => now + Math.ceil(seconds * 1000)

export const sleep = defineTool({
  name: 'sleep',
  description: 'Wait for some time, from a second to months.',
  parameters: takes({ seconds: Seconds }),
  replay: 'atomic',
  waits: true,
  run: async ({ seconds }, { now }) => ({
    text: '',
    pending: { kind: 'sleep', until: after(now, seconds) },
  }),
})

export const signalWait = defineTool({
  name: 'signal_wait',
  description: 'Wait until an outside system sends this run the named signal. Returns its data.',
  parameters: takes({ name: SignalName, timeoutSeconds: Type.Optional(Seconds) }),
  replay: 'atomic',
  waits: true,
  async run({ name, timeoutSeconds }, { now }) {
    const until = timeoutSeconds === undefined ? null : after(now, timeoutSeconds)
    return { text: '', pending: { kind: 'signal', name, until } }
  },
})

export const askUser = defineTool({
  name: 'ask_user',
  description: 'Ask the user a question and wait for the answer. It may take hours.',
  parameters: takes({ question: Type.String({ minLength: 1 }) }),
  replay: 'atomic',
  waits: true,
  run: async ({ question }) => ({ text: '', pending: { kind: 'question', question } }),
})
