// What the steps of a compaction share.
import { sizeOf } from '../context/messages.ts'
import type { Effect } from '../engine/workflow.ts'
import type { Frame } from './frame.ts'
import { fillOf } from './request.ts'
import { thresholdOf, windowOf } from './window.ts'

/** The characters that the transcript may take up, beside the prompt and the tools. */
export async function roomOf(frame: Frame): Promise<number> {
  const { parts, opening, maskedThrough } = frame.transcript
  const { size, tokens } = await fillOf(frame)
  const used = parts.reduce(
    (sum, part) => sum + sizeOf(part, maskedThrough),
    opening?.text.length ?? 0,
  )
  const prompt = Math.max(0, size - used)
  // A count can be far off, as from a server that reports a constant. The room stays plausible.
  const charsPerToken = Math.min(Math.max(size / tokens, 2), 5)
  return Math.max(0, thresholdOf(frame) * charsPerToken - prompt)
}

export async function compactionEvent(
  frame: Frame,
  status: 'started' | 'completed' | 'failed',
  freedChars = 0,
): Promise<Effect> {
  const { size, tokens } = await fillOf(frame)
  const used = Math.max(0, Math.round(tokens * (1 - freedChars / size)))
  const data = { status, used, window: windowOf(frame) }
  return { kind: 'publish', event: { type: 'compaction', data } }
}
