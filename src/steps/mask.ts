// Looks at how full the window is after each iteration, and makes room: by hiding old results if
// that pays or is enough, else by starting a compaction.
import { cutFor, partsBefore } from '../context/compaction.ts'
import { append } from '../context/entries.ts'
import { maskBatch } from '../context/masking.ts'
import { next } from '../engine/workflow.ts'
import { charsOf, compactionEvent, roomOf } from './compaction.ts'
import { remembers } from './extract-memory.ts'
import { closeWith, type AgentStep, type Frame, type Next } from './frame.ts'
import { fillOf } from './request.ts'
import { afterFault } from './retry.ts'
import { failure, type AgentState } from './state.ts'
import { modelOf, thresholdOf, windowOf } from './window.ts'

/** Compactions for one request, each keeping less than the one before. */
const MOST_OVERFLOWS = { certain: 3, suspected: 2 }
/** The share of a full window that a mask or an unforced compaction must free to be worth it. */
const ENOUGH_FOR_MASK = 0.4
const ENOUGH_FOR_COMPACTION = 0.15
const USUAL_CACHED_SHARE = 0.1

export const mask: AgentStep = {
  reach: () => 'store',
  async run(frame) {
    const { state, services, transcript } = frame
    if (state.refusal) return afterOverflow(frame, state.refusal)
    if (state.compactOnly) return onRequest(frame)
    const { size, tokens } = await fillOf(frame)
    const full = tokens >= thresholdOf(frame)

    const { masking, keepIterations } = services.catalog.settings().context
    const batch =
      masking && maskBatch(transcript, { keepIterations, cachedShare: cachedShare(frame) })
    if (batch && (full ? batch.saves >= size * ENOUGH_FOR_MASK : batch.pays)) {
      const effects = [append('mask', { through: batch.through })]
      return next(full ? 'mask' : 'assemble', state, { effects, detail: { masked: batch.saves } })
    }
    if (!full || state.iterations < (state.compactAfter ?? 0)) return next('assemble', state)

    const room = await roomOf(frame)
    const { from, frees } = cutFor(transcript, frame.context.run.id, room)
    // When the prompt and the input alone fill the window, compacting on every iteration helps nobody.
    const worthIt = frees >= (size / tokens) * thresholdOf(frame) * ENOUGH_FOR_COMPACTION
    return worthIt ? beginCompaction(frame, from, room) : next('assemble', state)
  },
}

function cachedShare(frame: Frame): number {
  const { price } = modelOf(frame)
  if (price?.cachedInput === undefined || price.input === 0) return USUAL_CACHED_SHARE
  return Math.min(1, price.cachedInput / price.input)
}

/** A person asked for a compaction, so nothing stays but what is pinned. */
async function onRequest(frame: Frame): Promise<Next> {
  const { state, transcript } = frame
  if (transcript.parts.length === 0) return closeWith({ status: 'completed' }, state)
  return beginCompaction(frame, transcript.length + 1, await roomOf(frame))
}

async function afterOverflow(
  frame: Frame,
  refusal: NonNullable<AgentState['refusal']>,
): Promise<Next> {
  const { state, context, transcript } = frame
  const overflows = state.overflows ?? 1
  if (overflows > MOST_OVERFLOWS[refusal.certain ? 'certain' : 'suspected']) {
    return cannotFit(frame, refusal)
  }
  const room = await roomOf(frame)
  // Whatever the window is thought to be, the transcript as it is now did not fit.
  const less = Math.min(room, charsOf(transcript))
  const gentle = cutFor(transcript, context.run.id, less)
  if (overflows === 1 && gentle.frees > 0) return beginCompaction(frame, gentle.from, room)

  const { from, frees } = cutFor(transcript, context.run.id, 0)
  const curable = frees > 0 || (transcript.opening !== undefined && refusal.certain)
  if (!curable) return cannotFit(frame, refusal)
  return beginCompaction(frame, from, overflows === 1 ? room : less)
}

/** Ends the attempt to cure a refusal by compacting. */
function cannotFit(frame: Frame, { certain, message }: NonNullable<AgentState['refusal']>): Next {
  if (!certain) return afterFault(frame, 'main', { fault: 'invalid', message })
  const advice =
    'Use a model with a larger window, or shorten the input, the instructions or the tool list.'
  const ending = failure(
    'context_overflow',
    `Compacting cannot make the request fit. ${advice} ${message}`,
  )
  return closeWith(ending, frame.state, { failed: true })
}

async function beginCompaction(frame: Frame, from: number, room: number): Promise<Next> {
  const fill = { used: (await fillOf(frame)).tokens, window: windowOf(frame) }
  const state = { ...frame.state, compaction: { from, room, fill, offset: 0, failures: 0 } }
  const extracts = partsBefore(frame.transcript, from).length > 0 && (await remembers(frame))
  const effects = [compactionEvent('started', fill)]
  return next(extracts ? 'extract-memory' : 'compact', state, { effects })
}
