// One model call on a run's account.
import type { HiddenAgent } from '../context/hidden-agents.ts'
import { estimateTokens } from '../context/tokens.ts'
import type { Model } from '../definitions/model.ts'
import type { Effect } from '../engine/workflow.ts'
import type { CallOptions } from '../models/client.ts'
import type { Fault } from '../models/fault.ts'
import { RequestWriter } from '../models/request.ts'
import { addUsage, counts, unpriced, usageOf, type Replied } from './charge.ts'
import { closeWith, type Frame, type Next } from './frame.ts'
import { allowancesOf, inTime, outOfTime } from './limits.ts'
import type { AgentState, TokenUsage } from './state.ts'
import { modelOf } from './window.ts'

export interface Answered extends Replied {
  /** The run's state, effects and history detail, with the call counted. */
  state: AgentState
  effects: Effect[]
  detail: { model: string; usage: TokenUsage }
}

/** `stop` means that a limit has ended the run. */
export type Asked = Answered | Fault | { kind: 'stop'; next: Next }

export async function askModel(
  frame: Frame,
  model: Model,
  request: { body: Uint8Array; tokens: number },
  onText?: CallOptions['onText'],
): Promise<Asked> {
  const allowances = allowancesOf(frame)
  const completion = await inTime(frame, (signal) =>
    frame.services.models.complete(model, request.body, { signal, onText }),
  )
  if (!completion) {
    return { kind: 'stop', next: closeWith(outOfTime(frame), frame.state, { failed: true }) }
  }
  if (completion.kind === 'fault') {
    return { ...completion, message: frame.services.secrets().redact(completion.message) }
  }

  const usage = usageOf(completion, model, request.tokens)
  const state = { ...frame.state, usage: addUsage(frame.state.usage, usage), retry: undefined }
  const report = { effects: counts(allowances, usage), detail: { model: model.model, usage } }
  const ending = unpriced(allowances, usage, model)
  if (ending) return { kind: 'stop', next: closeWith(ending, state, report) }
  // A model can put a key together from pieces, or from an encoding that is not recognised.
  const reply = frame.services.secrets().redactWithin(completion.reply)
  return {
    kind: 'reply',
    reply,
    cutOff: completion.cutOff,
    usage: completion.usage,
    state,
    ...report,
  }
}

/** Gives a text to a hidden agent on the `compact` role. */
export function consult(frame: Frame, agent: HiddenAgent, text: string): Promise<Asked> {
  const model = modelOf(frame, 'compact')
  return askModel(frame, model, hiddenRequest(model, agent, text))
}

export function hiddenRequest(model: Model, { instructions }: HiddenAgent, text: string) {
  const writer = new RequestWriter({ model, system: instructions, tools: [] })
  writer.add({ role: 'user', text })
  return { body: writer.body(), tokens: estimateTokens(writer.size) }
}
