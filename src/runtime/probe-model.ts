// Whether a model answers, calls tools, and reads all that it is sent.
import { estimateTokens } from '../context/tokens.ts'
import type { Model } from '../definitions/model.ts'
import type { Completion } from '../models/client.ts'
import { replyCalls, replyText } from '../models/message.ts'
import { RequestWriter } from '../models/request.ts'
import type { Services } from '../steps/services.ts'
import type { Finding } from './check.ts'

const TIMEOUT_SECONDS = 120

const PROBE_TOOL = {
  name: 'get_code',
  description: 'Gives the code of a door.',
  parameters: { type: 'object', properties: { door: { type: 'string' } }, required: ['door'] },
}

/** More than the 4,096 tokens to which local servers often cut a request without a word. */
const PROBE_CHARS = 30_000

/** A whole round: some servers take a tool call's request, and refuse the one with its result. */
export async function probeModel(
  { models }: Services,
  model: Model,
  needsTools: boolean,
): Promise<Finding> {
  const writer = new RequestWriter({
    model,
    system: 'Be brief.',
    tools: needsTools ? [PROBE_TOOL] : [],
  })
  const ask = () =>
    models.complete(
      { ...model, timeoutSeconds: Math.min(model.timeoutSeconds, TIMEOUT_SECONDS) },
      writer.body(),
      {
        signal: new AbortController().signal,
      },
    )
  writer.add({
    role: 'user',
    text: needsTools ? 'Use get_code to find the code of the door "red".' : 'Say hello.',
  })
  const first = await ask()
  if (first.kind === 'fault') return { status: 'error', message: first.message }
  if (!needsTools) {
    return replyText(first.reply)
      ? { status: 'ok', message: 'answers' }
      : { status: 'error', message: 'its reply was empty' }
  }

  const calls = replyCalls(first.reply)
  if (calls.length === 0) {
    return {
      status: 'error',
      message:
        'it answers, but did not call a tool when asked to. Agents need a model and a server that support tool calls.',
    }
  }
  writer.add({ role: 'assistant', reply: first.reply })
  const log = doorLog(Math.min(PROBE_CHARS, model.contextWindow * 1.5) / calls.length)
  for (const _ of calls) writer.add({ role: 'tool', text: `The code is 4711.\n${log}` })
  return verdictOn(await ask(), estimateTokens(writer.size), model)
}

function doorLog(chars: number): string {
  const line = 'The door was opened and closed again.\n'
  return line.repeat(chars / line.length)
}

/** What the answer to a tool result of about `sent` tokens says of the server. */
function verdictOn(answer: Completion, sent: number, { contextWindow }: Model): Finding {
  const warning = (but: string): Finding => ({
    status: 'warning',
    message: `answers and calls tools, but ${but}`,
  })
  const advice = `Give it a larger window, and set contextWindow (now ${contextWindow}) to that.`
  if (answer.kind === 'fault') {
    return answer.fault === 'overflow'
      ? warning(`refused a request of about ${sent} tokens. ${advice} ${answer.message}`)
      : { status: 'error', message: `after a tool result: ${answer.message}` }
  }
  if (!answer.usage) return warning('reports no usage, so tokens will be estimated')
  if (answer.usage.input < sent * 0.6) {
    const count = `counted only ${answer.usage.input} of about ${sent} tokens`
    return warning(`${count}. The server may be dropping the rest. ${advice}`)
  }
  return { status: 'ok', message: 'answers and calls tools' }
}
