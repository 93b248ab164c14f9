// The part of a transcript that a compaction replaces, as plain text for the compact model. It is
// read in chunks, so that model's window may be far smaller than the transcript.
import { partsBefore } from '../context/compaction.ts'
import { excerpt, slice } from '../context/excerpt.ts'
import type { Part } from '../context/transcript.ts'
import type { Fault } from '../models/fault.ts'
import { replyCalls, replyText } from '../models/message.ts'
import type { Frame } from './frame.ts'
import type { Compaction } from './state.ts'
import { modelOf, windowOf } from './window.ts'

const RESULT_CHARS = 2000
/** There may be thousands of masked results, and the agent has long drawn its conclusions from them. */
const MASKED_RESULT_CHARS = 400
const SMALLEST_CHUNK = 500
const MESSAGE_CHARS = 8000
/** Half the window, at three characters a token, leaves room for the summary going in and out. */
const CHARS_PER_WINDOW_TOKEN = 1.5

export function chunkSizeOf(frame: Frame): number {
  const model = modelOf(frame, 'compact')
  const main = frame.agent.provider ? undefined : modelOf(frame)
  const same = model.model === main?.model && model.base_url === main.base_url
  const window = Math.min(model.contextWindow, same ? windowOf(frame) : Infinity)
  return Math.floor(
    Math.min(window * CHARS_PER_WINDOW_TOKEN, frame.state.compaction?.chunk ?? Infinity),
  )
}

/** `end` is where the next chunk begins. It is undefined after the last one. */
export function nextChunk(
  frame: Frame,
  { from, offset }: Compaction,
): { text: string; end?: number } {
  const { transcript } = frame
  const history = partsBefore(transcript, from)
    .map((part) => asText(part, transcript.maskedThrough))
    .join('\n\n')
  const end = offset + chunkSizeOf(frame)
  return { text: slice(history, offset, end), end: end < history.length ? end : undefined }
}

/** The size to try next, if the compact model may have refused this chunk for its length. */
export function smallerChunk(chunk: string, { fault }: Fault): number | undefined {
  const half = Math.floor(chunk.length / 2)
  return (fault === 'overflow' || fault === 'invalid') && half >= SMALLEST_CHUNK ? half : undefined
}

export function asText(part: Part, maskedThrough: number): string {
  if (part.kind === 'user') {
    return `${part.from ? `Agent ${part.from}` : 'User'}: ${excerpt(part.text, MESSAGE_CHARS)}`
  }
  if (part.kind !== 'iteration') return `Runtime: ${excerpt(part.text, RESULT_CHARS)}`
  const limit = part.seq <= maskedThrough ? MASKED_RESULT_CHARS : RESULT_CHARS
  const calls = replyCalls(part.reply).map(({ name, arguments: args }, index) => {
    const result = part.results[index]
    const text = excerpt(result?.text ?? '', limit, result?.seq)
    return `Call: ${name} ${excerpt(args, RESULT_CHARS)}\nResult: ${text}`
  })
  const said = replyText(part.reply)
  return [...(said ? [`Agent: ${excerpt(said, MESSAGE_CHARS)}`] : []), ...calls].join('\n')
}
