// Text that is too long is shown by its two ends, with the way to the rest.

/** How the model names a stored entry to `result_read`. */
export function resultId(seq: number): string {
  return `r${seq}`
}

/** `text` if it fits in `limit` characters. Else its head and tail, around a note of the gap. */
export function excerpt(text: string, limit: number, seq?: number): string {
  if (text.length <= limit) return text
  const room = Math.max(0, limit - 160)
  const head = slice(text, 0, Math.ceil(room * 0.6))
  const tail = slice(text, text.length - Math.floor(room * 0.4), text.length)
  const missing = text.length - head.length - tail.length
  const way =
    seq === undefined
      ? ''
      : ` To see them: result_read, id "${resultId(seq)}", offset ${head.length}.`
  return `${head}\n[… ${missing} of ${text.length} characters left out.${way}]\n${tail}`
}

/** One line of at most `limit` characters, for a label. */
export function oneLine(text: string, limit: number): string {
  let line = ''
  for (const [word] of text.matchAll(/\S+/g)) {
    line += line ? ` ${word}` : word
    if (line.length > limit) return `${slice(line, 0, limit - 1)}…`
  }
  return line
}

export function slice(text: string, start: number, end: number): string {
  return text.slice(cutAt(text, start), cutAt(text, end))
}

/** A cut that would part a surrogate pair is made just before the pair. */
export function cutAt(text: string, at: number): number {
  return (text.codePointAt(at - 1) ?? 0) > 0xffff ? at - 1 : at
}
