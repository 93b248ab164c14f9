// The text of one memory file. Adding and removing entries leaves every other byte as it was.
import { MemoryError } from './error.ts'
import { type Entry, outline, type Outline } from './outline.ts'

const MAX_CONTENT_CHARS = 16_000
const BOM = '\uFEFF'
const LINE_END = /\r\n?|\n/

export class Page {
  readonly #text: string
  readonly #outline: Outline
  /** Without their line ends. */
  readonly lines: string[]

  constructor(text: string) {
    this.#text = text
    this.lines = plain(text).split('\n')
    if (this.lines.at(-1) === '') this.lines.pop()
    this.#outline = outline(this.lines)
  }

  get entries(): Entry[] {
    return this.#outline.entries
  }

  textOf({ start, end }: Entry): string {
    return this.lines.slice(start, end).join('\n')
  }

  /**
   * Whether these very lines are here, other than as code or as the start of something longer.
   * Appending never makes this false, which is what lets any write be repeated.
   */
  holds(entry: string): boolean {
    const wanted = entry.split('\n').map((line) => line.trimEnd())
    return this.lines.some(
      (_, at) =>
        wanted.every((line, offset) => this.lines[at + offset]?.trimEnd() === line) &&
        !this.#outline.fenced.has(at) &&
        !/^\s+\S/.test(this.lines[at + wanted.length] ?? ''),
    )
  }

  /** The text with these entries at its end, but for those that it holds. */
  with(entries: string[]): string {
    const fresh = [...new Set(entries)].filter((entry) => !this.holds(entry))
    if (fresh.length === 0) return this.#text

    const { openFence } = this.#outline
    const added = openFence === undefined ? [] : [openFence]
    const last = this.entries.at(-1)
    let spaced = openFence === undefined && !this.lines.at(-1)?.trim()
    let inList = openFence === undefined && last?.kind === 'item'
    for (const entry of fresh) {
      const item = entry.startsWith('- ')
      if (!spaced && !(inList && item)) added.push('')
      added.push(...entry.split('\n'))
      spaced = false
      inList = item
    }
    if (this.lines.length > 0 && !/[\r\n]$/.test(this.#text)) added.unshift('')
    const lineEnd = LINE_END.exec(this.#text)?.[0] ?? '\n'
    return this.#text + added.join(lineEnd) + lineEnd
  }

  /** The text without the entries that read exactly like these, nor the gaps that they leave. */
  without(entries: string[]): string {
    const bom = this.#text.startsWith(BOM) ? BOM : ''
    const raw = this.#text.slice(bom.length).split(/(?<=\n|\r(?!\n))/)
    const kept: string[] = []
    let from = 0
    for (const entry of this.entries) {
      if (!entries.includes(this.textOf(entry))) continue
      for (const line of raw.slice(from, entry.start)) kept.push(line)
      from = entry.end
      if (!kept.at(-1)?.trim()) while (raw[from]?.trim() === '') from++
    }
    return bom + kept.join('') + raw.slice(from).join('')
  }
}

/** Text as a model is shown it: no byte order mark, and one kind of line end. */
export function plain(text: string): string {
  return text.replace(/^\uFEFF/, '').replace(/\r\n?/g, '\n')
}

/** A list gives one entry per item. Anything else is indented into one item, headings and all. */
export function entriesFor(content: string): string[] {
  if (content.length > MAX_CONTENT_CHARS) {
    throw new MemoryError(`That is over ${MAX_CONTENT_CHARS} characters. Keep only what matters.`)
  }
  // Through UTF-8 and back, as the file will be, so that half a character compares equal later.
  const page = new Page(Buffer.from(content).toString().trim())
  if (page.lines.length === 0) throw new MemoryError('The content is empty. Say what to remember.')
  const isList = page.entries.every((entry) => /^[-*+] /.test(page.textOf(entry)))
  if (!isList) return [itemOf(page.lines)]
  return page.entries.map((entry) =>
    itemOf(
      page
        .textOf(entry)
        .slice(2)
        .split(/\n(?: {2})?/),
    ),
  )
}

function itemOf(lines: string[]): string {
  return lines.map((line, at) => `${at === 0 ? '- ' : '  '}${line}`.trimEnd()).join('\n')
}
