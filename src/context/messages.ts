// From a transcript's parts to the messages of a request.
import type { Body, Image, Result } from './entries.ts'
import { resultId } from './excerpt.ts'
import { fromAgent, fromRuntime, fromUser, unlabelled } from './labels.ts'
import type { Part } from './transcript.ts'

export type Message =
  | { role: 'user' | 'tool'; text: string; images?: Image[] }
  | { role: 'assistant'; reply: Body<'assistant'>['reply'] }

/** Below this, a result is hardly longer than the note that would replace it. */
const SHORTEST_MASKED = 400
/** About a thousand tokens. */
const IMAGE_CHARS = 4000

export function messagesOf(part: Part, maskedThrough: number): Message[] {
  switch (part.kind) {
    case 'user': {
      const { from, text, images, midway, input } = part
      if (from !== undefined && !input) return [{ role: 'user', text: fromAgent(from, text) }]
      return [{ role: 'user', text: midway ? fromUser(text) : text, images }]
    }
    case 'note':
      return [{ role: 'user', text: fromRuntime(unlabelled(part.text)) }]
    case 'skill':
      return [
        {
          role: 'user',
          text: fromRuntime(`That message invokes this skill. Follow it.\n${part.text}`),
        },
      ]
    case 'gap':
      return [{ role: 'assistant', reply: { origin: '', message: { content: part.text } } }]
    case 'iteration': {
      const messages: Message[] = [{ role: 'assistant', reply: part.reply }]
      for (const result of part.results) {
        if (!result) throw new Error(`A call of entry ${part.seq} has no result`)
        const masked = part.seq <= maskedThrough && maskable(result) > 0
        const text = masked ? placeholder(result) : unlabelled(result.text)
        messages.push({ role: 'tool', text, images: masked ? undefined : result.images })
      }
      return messages
    }
  }
}

export function hasImages(part: Part, maskedThrough: number): boolean {
  return messagesOf(part, maskedThrough).some((it) => 'images' in it && it.images?.length)
}

function placeholder({ seq, failed }: Result & { seq: number }): string {
  return `[Old ${failed ? 'error' : 'result'} hidden. To see it: result_read, id "${resultId(seq)}".]`
}

/** The characters that masking this result would save. */
export function maskable(result: Result): number {
  const size = sizeWithImages(result)
  return size < SHORTEST_MASKED || result.said || result.skill ? 0 : size - 60
}

const replySizes = new WeakMap<object, number>()

/** Roughly what a part adds to a request, in characters. */
export function sizeOf(part: Part, maskedThrough: number): number {
  if (part.kind !== 'iteration') return sizeWithImages(part)
  let size = replySizes.getOrInsertComputed(
    part.reply,
    () => JSON.stringify(part.reply.message).length,
  )
  for (const result of part.results) {
    if (result) size += sizeWithImages(result) - (part.seq <= maskedThrough ? maskable(result) : 0)
  }
  return size
}

function sizeWithImages({ text, images }: { text: string; images?: Image[] }): number {
  return text.length + 50 + (images?.length ?? 0) * IMAGE_CHARS
}
