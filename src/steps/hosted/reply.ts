// What becomes of a turn that the provider has ended: it is one iteration, and its answer a reply.
import { append } from '../../context/entries.ts'
import { BYTES_PER_TOKEN } from '../../context/tokens.ts'
import { next, type Effect } from '../../engine/workflow.ts'
import type { PromptResponse } from '../../models/acp/client.ts'
import { fieldsOf } from '../../models/json.ts'
import { addUsage, counts } from '../charge.ts'
import { conclude } from '../conclude.ts'
import { closeWith, type Frame, type Next } from '../frame.ts'
import { allowancesOf } from '../limits.ts'
import { failure, type AgentState, type Allowance, type Ending, type TokenUsage } from '../state.ts'
import { remember } from './connect.ts'
import type { Host, Turn } from './host.ts'
import { addTokens } from './tokens.ts'

export async function afterTurn(
  frame: Frame,
  host: Host,
  turn: Turn,
  response: PromptResponse,
): Promise<Next> {
  const { context } = frame
  const { view } = turn
  const { stopReason } = response
  // This may throw, and then the step runs again: the turn must still be there for it.
  const allowances = allowancesOf(frame)
  host.turn = undefined
  for (const request of turn.requests) request.answer(false)
  view.finish(stopReason === 'end_turn' ? 'completed' : 'failed')
  for (const event of view.news()) context.publish(event)

  const usage = usageOf(host, turn)
  host.charged = view.cost ?? host.charged
  const { connected, requests } = frame.state.hosted ?? {}
  const state: AgentState = {
    ...frame.state,
    iterations: frame.state.iterations + 1,
    usage: addUsage(frame.state.usage, usage),
    hosted: { connected, requests },
  }
  const { answer } = view
  const cutOff = stopReason === 'max_tokens' || stopReason === 'cancelled'
  const reply = { origin: 'hosted', message: { role: 'assistant', content: answer } }
  const iteration = { iteration: state.iterations, tokenUsage: state.usage }
  const remarks = await remarksOf(frame)
  const effects: Effect[] = [
    ...counts(allowances, usage),
    append('assistant', { reply, cutOff: cutOff || undefined }),
    ...remarks,
    { kind: 'publish', event: { type: 'iteration', data: iteration } },
    remember(frame, {
      sessionId: host.sessionId,
      answered: true,
      brief: view.compacted ? undefined : turn.brief,
    }),
  ]
  const report = { effects, detail: { stopReason, usage } }
  const ending = endingOf(allowances, response, usage, answer)
  if (ending) return closeWith(ending, state, { ...report, failed: true })
  if (remarks.length > 0) return next('assemble', state, report)
  return conclude(frame, state, answer, cutOff, report)
}

/** The protocol has no room for words with a ruling, so they follow as messages. */
export async function remarksOf({ state, context }: Frame): Promise<Effect[]> {
  const texts = await Promise.all((state.hosted?.remarks ?? []).map((it) => context.document(it)))
  return texts.map((text) => append('user', { text: String(text) }))
}

function endingOf(
  allowances: Allowance[],
  { stopReason }: PromptResponse,
  { cost }: TokenUsage,
  answer: string,
): Ending | undefined {
  if (stopReason === 'refusal') return failure('gave_up', answer || 'The provider refused the job.')
  if (stopReason === 'max_turn_requests') {
    return failure('max_iterations', 'The provider used all the model calls that it allows a turn.')
  }
  if (cost !== null || allowances.every(({ maxCost }) => maxCost === undefined)) {
    return undefined
  }
  return failure(
    'cost_unknown',
    'A maxCost applies, but the provider reports no cost. Use maxTokens.',
  )
}

/** A provider that counts nothing is charged for the words that passed between us. */
function usageOf({ charged }: Host, { view, chars, response }: Turn): TokenUsage {
  // A total that has fallen has started again.
  const cost = view.cost === undefined ? null : view.cost - (view.cost < charged ? 0 : charged)
  // A provider on an earlier draft of the protocol gives one count, with its response.
  const counted = view.tokens ?? addTokens(undefined, fieldsOf(response).usage)
  if (counted) return { ...counted, cost }
  const tokens = (length: number) => Math.ceil(length / BYTES_PER_TOKEN)
  return {
    input: tokens(chars),
    output: tokens(view.answer.length),
    cache: 0,
    cost,
    estimated: true,
  }
}
