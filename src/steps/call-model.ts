// Sends the transcript to the model, and stores the reply.
import { append } from '../context/entries.ts'
import { estimateTokens } from '../context/tokens.ts'
import type { Model } from '../definitions/model.ts'
import type { NewEvent } from '../engine/events.ts'
import { next, type Effect } from '../engine/workflow.ts'
import type { Fault } from '../models/fault.ts'
import { replyCalls, replyReasoning, replyText } from '../models/message.ts'
import { seemsTruncated } from '../models/usage.ts'
import { askModel, type Answered } from './ask-model.ts'
import { conclude, strike } from './conclude.ts'
import type { AgentStep, Frame, Next } from './frame.ts'
import { requestOf } from './request.ts'
import { afterFault, stillBackingOff } from './retry.ts'
import type { AgentState } from './state.ts'
import { modelOf, windowOf } from './window.ts'

export const callModel: AgentStep = {
  reach: () => 'repeatable',
  async run(frame) {
    const backOff = stillBackingOff(frame, 'main')
    if (backOff) return backOff

    const { context, transcript } = frame
    const model = modelOf(frame)
    const window = windowOf(frame)
    const request = await requestOf(frame)
    const { size } = request
    const tokens = estimateTokens(size, transcript.counted)
    const through = context.journal.length
    const asked = await askModel(frame, model, { body: request.body(), tokens }, (kind, text) =>
      context.publish(textEvent(through + 1, kind, { text })),
    )
    if (asked.kind === 'stop') return asked.next
    const result =
      asked.kind === 'fault'
        ? await afterRefusal(frame, model, asked, tokens)
        : await afterReply(frame, asked, size)
    return { ...result, detail: { ...result.detail, through, window } }
  },
}

async function afterReply(frame: Frame, asked: Answered, size: number): Promise<Next> {
  const { reply, cutOff, usage, detail } = asked
  const seq = frame.context.journal.length + 1
  const truncated = usage && seemsTruncated(usage, size)
  const state: AgentState = {
    ...asked.state,
    iterations: asked.state.iterations + 1,
    refusal: undefined,
    overflows: undefined,
    // A server that silently dropped part of the request has shown how large its window is.
    window: truncated ? 2 ** Math.ceil(Math.log2(usage.input)) : asked.state.window,
  }
  const counted = usage && !truncated ? { size, tokens: usage.input } : undefined
  const iteration = { iteration: state.iterations, tokenUsage: state.usage }
  const effects: Effect[] = [
    ...asked.effects,
    append('assistant', { reply, cutOff: cutOff || undefined, counted }),
    { kind: 'publish', event: { type: 'iteration', data: iteration } },
  ]
  const texts = { reasoning: replyReasoning(reply), answer: replyText(reply) }
  for (const kind of ['reasoning', 'answer'] as const) {
    // The text is in the entry, and is looked up when the event is read.
    if (texts[kind]) effects.push({ kind: 'publish', event: textEvent(seq, kind, { entry: seq }) })
  }

  const report = { effects, detail }
  if (replyCalls(reply).length === 0) return conclude(frame, state, texts.answer, cutOff, report)
  return next('authorize', { ...state, strikes: undefined }, report)
}

function textEvent(
  seq: number,
  kind: string,
  content: { text: string } | { entry: number },
): NewEvent {
  const id = `${kind}-${seq}`
  return { type: 'text', key: id, data: { id, kind, ...content } }
}

async function afterRefusal(
  frame: Frame,
  model: Model,
  fault: Fault,
  tokens: number,
): Promise<Next> {
  const { state } = frame
  const report = { failed: true, detail: { model: model.model, error: fault.message } }
  if (fault.fault === 'bad_call') {
    const advice = `Your tool call could not be used. Try it again. ${fault.message}`
    const effects = [append('gap', { text: '(a tool call that could not be read)' })]
    return strike(state, 'no_answer', advice, { ...report, effects })
  }
  if (fault.fault !== 'overflow' && fault.fault !== 'invalid')
    return afterFault(frame, 'main', fault)

  // A refusal in words that we do not know may be an overflow too, and `mask` will try that cure.
  const certain = fault.fault === 'overflow'
  const stated =
    fault.limit !== undefined && fault.limit < windowOf(frame) ? fault.limit : undefined
  const window = stated ?? Math.min(windowOf(frame), Math.floor(tokens * 0.9))
  const refusal = { message: fault.message, certain }
  return next('mask', { ...state, refusal, window, overflows: (state.overflows ?? 0) + 1 }, report)
}
