// What follows when the provider will not take a request as it is. Its words may be new to us, so
// the cures are tried in order of what they cost: leaving out new images, then compacting.
import { append, type Count } from '../context/entries.ts'
import { hasImages } from '../context/messages.ts'
import { isFarBelow, silentWindow } from '../context/tokens.ts'
import type { Transcript } from '../context/transcript.ts'
import type { Model } from '../definitions/model.ts'
import { next } from '../engine/workflow.ts'
import { fault, mayBeAboutImages, type Fault } from '../models/fault.ts'
import { originOf, replyReasoning } from '../models/message.ts'
import { strike } from './conclude.ts'
import type { Frame, Next } from './frame.ts'
import { afterFault } from './retry.ts'
import { windowOf } from './window.ts'

/** No model that can call tools has less, so a shorter request was refused for something else. */
const SMALLEST_WINDOW = 4000

/** `tokens` is our estimate of the refused request. */
export function afterRefusal(frame: Frame, model: Model, refused: Fault, tokens: number): Next {
  const { transcript } = frame
  const { message } = refused
  const state = { ...frame.state, retry: undefined }
  const report = { failed: true, detail: { model: model.model, error: message } }
  if (refused.fault === 'bad_call') {
    const advice = `Your tool call could not be used. Try it again. ${message}`
    const effects = [append('gap', { text: '(a tool call that could not be read)' })]
    return strike(state, 'no_answer', advice, { ...report, effects })
  }
  const from = mayBeAboutImages(refused) ? firstNewImage(transcript, originOf(model)) : undefined
  if (from !== undefined) {
    return next('call-model', state, { ...report, effects: [append('withheld', { from })] })
  }
  const suspect = refused.fault === 'invalid' && tokens >= SMALLEST_WINDOW
  if (refused.fault !== 'overflow' && !suspect) {
    return afterFault(frame, 'main', refused)
  }

  // Only a refusal that names the length says anything of the window.
  const certain = refused.fault === 'overflow'
  const shown = refused.limit ?? Math.max(Math.floor(tokens * 0.9), transcript.counted?.tokens ?? 0)
  const window = certain ? Math.min(windowOf(frame), shown) : state.window
  const overflows = (state.overflows ?? 0) + 1
  return next('mask', { ...state, refusal: { message, certain }, window, overflows }, report)
}

/** The first part with an image that this model has not yet answered. */
function firstNewImage({ parts, maskedThrough }: Transcript, origin: string): number | undefined {
  const answered = parts.findLastIndex(
    (it) => it.kind === 'iteration' && it.reply.origin === origin,
  )
  return parts.slice(Math.max(0, answered)).find((part) => hasImages(part, maskedThrough))?.seq
}

/**
 * The overflow that a server should have reported, if it cut the request short instead. Its reply
 * was then written without the start of the conversation, where the instructions are.
 */
export function silentOverflow({ parts }: Transcript, origin: string, counted: Count) {
  if (!isFarBelow(counted)) return undefined
  const own = parts
    .filter((it) => it.kind === 'iteration')
    .filter((it) => it.reply.origin === origin)
  const earlier = own.flatMap((it) => it.counted ?? [])
  const limit = silentWindow(counted, earlier)
  if (limit === undefined) return undefined
  // Many servers take reasoning back, and then neither read nor count it.
  const unread = own.reduce((sum, { reply }) => sum + replyReasoning(reply).length, 0)
  if (!isFarBelow({ ...counted, size: counted.size - unread })) return undefined
  const words = `the server read only ${counted.tokens} tokens of it. Set contextWindow to the window that it runs with.`
  return { ...fault('overflow', words), limit }
}
