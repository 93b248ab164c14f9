// Models write `\n` whatever a file uses, so the file decides what its line ends are.

export function toLf(text: string): string {
  return text.replaceAll('\r\n', '\n')
}

/** The end of the line that holds `index`, or of the line before if that one has none. */
export function lineEndAt(text: string, index: number): string {
  const next = text.indexOf('\n', index)
  const newline = next < 0 ? text.lastIndexOf('\n') : next
  return text[newline - 1] === '\r' ? '\r\n' : '\n'
}

/**
 * Gives `text` the line ends of the `original` that it replaces. A line that is still there keeps
 * its own, a changed line takes that of the line in its place, and any further line takes `usual`.
 */
export function keepLineEnds(text: string, original: string, usual: string): string {
  const parts = original.split(/(\r?\n)/)
  const endsByLine = new Map<string | undefined, (string | undefined)[]>()
  // From the bottom up, so that `pop` hands out the ends of equal lines from the top down.
  for (let index = parts.length - 3; index >= 0; index -= 2) {
    endsByLine.getOrInsert(parts[index], []).push(parts[index + 1])
  }
  const lines = text.split(/\r?\n/)
  const last = lines.pop() ?? ''
  const ended = lines.map(
    (line, index) => line + (endsByLine.get(line)?.pop() ?? parts[2 * index + 1] ?? usual),
  )
  return ended.join('') + last
}
