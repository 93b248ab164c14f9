// When to hide old tool results.
//
// A mask changes the request from its first hidden result on, and the provider bills all of that
// afresh. Not masking costs too: old results are billed again with each request, at the cached rate.
// A batch is masked once carrying it has cost as much as masking it will, which for a steadily
// growing transcript is the cheapest schedule.
import { maskable, sizeOf } from './messages.ts'
import type { Iteration, Transcript } from './transcript.ts'

const SMALLEST_BATCH_CHARS = 8000

export interface MaskingTerms {
  keepIterations: number
  /** The price of a cached token as a share of a fresh one. */
  cachedShare: number
}

export interface MaskBatch {
  through: number
  /** Characters. */
  saves: number
  pays: boolean
}

/** What could be masked now, if it is enough to bother with. */
export function maskBatch(transcript: Transcript, terms: MaskingTerms): MaskBatch | undefined {
  const { parts, maskedThrough } = transcript
  const unmasked = parts.slice(parts.findLastIndex(({ seq }) => seq <= maskedThrough) + 1)
  const iterations = unmasked.filter((part): part is Iteration => part.kind === 'iteration')
  // The latest results have not been seen yet, whatever the setting says.
  const old = iterations.slice(0, -Math.max(1, terms.keepIterations))

  let saves = 0
  let carried = 0
  let firstChange = Infinity
  for (const { results, seq } of old) {
    for (const result of results) saves += result ? maskable(result) : 0
    if (saves > 0) firstChange = Math.min(firstChange, seq)
    carried += saves
  }
  const through = old.at(-1)?.seq
  if (through === undefined || saves < SMALLEST_BATCH_CHARS) return undefined

  let rebilled = 0
  for (const part of unmasked) if (part.seq >= firstChange) rebilled += sizeOf(part, through)
  const pays = carried * terms.cachedShare >= rebilled * (1 - terms.cachedShare)
  return { through, saves, pays }
}
