// What the steps of a compaction share.
import { sizeOf } from '../context/messages.ts'
import type { Transcript } from '../context/transcript.ts'
import type { Effect } from '../engine/workflow.ts'
import type { Frame } from './frame.ts'
import { fillOf } from './request.ts'
import type { Compaction } from './state.ts'
import { thresholdOf } from './window.ts'

/** The characters that the transcript takes up now. */
export function charsOf({ parts, opening, maskedThrough }: Transcript): number {
  return parts.reduce((sum, part) => sum + sizeOf(part, maskedThrough), opening?.text.length ?? 0)
}

/** The characters that the transcript may take up, beside the prompt and the tools. */
export async function roomOf(frame: Frame): Promise<number> {
  const { size, tokens } = await fillOf(frame)
  const prompt = Math.max(0, size - charsOf(frame.transcript))
  // A count can be far off, as from a server that reports a constant. The room stays plausible.
  const charsPerToken = Math.min(Math.max(size / tokens, 2), 5)
  return Math.max(0, Math.floor(thresholdOf(frame) * charsPerToken - prompt))
}

export function compactionEvent(
  status: 'started' | 'completed' | 'failed',
  fill: Compaction['fill'],
): Effect {
  return { kind: 'publish', event: { type: 'compaction', data: { status, ...fill } } }
}
