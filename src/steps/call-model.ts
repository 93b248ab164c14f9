// Sends the transcript to the model, and stores the reply.
import { append, type Count } from '../context/entries.ts'
import { estimateTokens } from '../context/tokens.ts'
import type { NewEvent } from '../engine/events.ts'
import { next, type Effect } from '../engine/workflow.ts'
import { replyCalls, replyReasoning, replyText } from '../models/message.ts'
import { withoutLastWord } from '../policy/secrets.ts'
import { askModel, type Answered } from './ask-model.ts'
import { conclude } from './conclude.ts'
import type { AgentStep, Frame, Next } from './frame.ts'
import { afterRefusal, silentOverflow } from './refusal.ts'
import { requestOf, type Request } from './request.ts'
import { stillBackingOff } from './retry.ts'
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
    const { size } = request.writer
    const tokens = estimateTokens(size, transcript.counted)
    const through = context.journal.length
    const asked = await askModel(
      frame,
      model,
      { body: request.writer.body(), tokens },
      (kind, soFar) => {
        const text = frame.services.secrets().redact(withoutLastWord(soFar))
        if (text) context.publish(textEvent(through + 1, kind, { text }))
      },
    )
    const described = (result: Next) => withRecipe(frame, request, result, { through, window })
    if (asked.kind === 'stop') return described(asked.next)
    if (asked.kind === 'fault') return described(afterRefusal(frame, model, asked, tokens))

    const counted = asked.usage && { size, tokens: asked.usage.input }
    const overflow = counted && silentOverflow(transcript, asked.reply.origin, counted)
    if (!overflow) return described(await afterReply(frame, asked, counted))
    // The reply is dropped, but it was paid for.
    const refused = afterRefusal({ ...frame, state: asked.state }, model, overflow, tokens)
    return described({ ...refused, effects: asked.effects })
  },
}

/** Records what it takes to write the request again, and why its start is not the last one's. */
function withRecipe(
  { state, transcript }: Frame,
  request: Request,
  result: Next,
  facts: object,
): Next {
  const { recipe, origin } = request
  const before = transcript.current?.reply.origin ?? origin
  const changed = [...transcript.changes, ...(before === origin ? [] : ['model'])]
  const detail = {
    ...result.detail,
    ...facts,
    recipe: recipe.hash,
    changed: changed.length > 0 ? changed : undefined,
  }
  if (state.recipe === recipe.hash) return { ...result, detail }
  const effects: Effect[] = [...(result.effects ?? []), { kind: 'store', document: recipe }]
  return { ...result, state: { ...result.state, recipe: recipe.hash }, effects, detail }
}

async function afterReply(frame: Frame, asked: Answered, counted?: Count): Promise<Next> {
  const { reply, cutOff, detail } = asked
  const { iterations, window } = asked.state
  const seq = frame.context.journal.length + 1
  const state: AgentState = {
    ...asked.state,
    iterations: iterations + 1,
    refusal: undefined,
    overflows: undefined,
    // A model that has read more than we took its window to be has shown that to be wrong.
    window: window && counted && counted.tokens > window ? undefined : window,
  }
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
