// Parts of a text that is too long to show whole. Each says what it leaves out.
import { cutAt, slice } from '../excerpt.ts'

/** The start of a line if one is near, else a place that splits no character. */
function lineCutAt(text: string, at: number): number {
  const lineStart = text.lastIndexOf('\n', at - 1) + 1
  return lineStart > 0 && at - lineStart < 500 ? lineStart : cutAt(text, at)
}

/** The top, where people put what matters most, and the end, where the newest entries are. */
export function bothEnds(text: string, maxChars: number): string {
  if (text.length <= maxChars) return text
  const headEnd = lineCutAt(text, Math.floor(maxChars / 3))
  const earliest = text.length - (maxChars - headEnd)
  const nextLine = text.indexOf('\n', earliest - 1) + 1
  const tailStart = nextLine > 0 ? nextLine : cutAt(text, earliest)
  const note = `[${tailStart - headEnd} characters are cut here. memory_read with offset ${headEnd} shows them.]`
  return `${text.slice(0, headEnd).trimEnd()}\n${note}\n${text.slice(tailStart)}`
}

export function pageFrom(text: string, offset: number, maxChars: number): string {
  const start = cutAt(text, offset)
  if (text.length - start <= maxChars) return text.slice(start)
  const end = lineCutAt(text, start + maxChars)
  return `${text.slice(start, end)}\n[${text.length - end} more characters. Go on with offset ${end}.]`
}

export function around(text: string, at: number, maxChars: number): string {
  const from = Math.max(0, Math.min(at - Math.floor(maxChars / 4), text.length - maxChars))
  const part = slice(text, from, from + maxChars)
  return `${from > 0 ? '…' : ''}${part}${from + maxChars < text.length ? '…' : ''}`
}
