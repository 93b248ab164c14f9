// Finds the entries in Markdown as people type it. An entry is what makes sense alone: a list item
// with all that is nested in it, a paragraph, a code block, or a heading or lead-in together with
// the few lines that it introduces ("Never do this:" must not be parted from its list).

/** A longer section is taken item by item, and its heading stays behind. */
const MAX_SECTION_LINES = 20

const ITEM = /^\s*(?:[-*+•]|\d+[.)])\s/
const HEADING = /^#{1,6}(?:\s|$)/
const UNDERLINE = /^(?:={3,}|-{3,})\s*$/

/** The lines from `start` up to, but without, `end`. */
export interface Entry {
  /** `fixed` is what has a meaning only where it stands: front matter, a title, a bare heading. */
  kind: 'item' | 'passage' | 'fixed'
  start: number
  end: number
}

export interface Outline {
  entries: Entry[]
  /** The lines that a code fence holds, with the one that closes it. */
  fenced: Set<number>
  /** The mark that would close a fence left open at the end. */
  openFence: string | undefined
}

interface Block {
  kind: 'item' | 'heading' | 'prose'
  start: number
  end: number
}

export function outline(lines: string[]): Outline {
  const { fenced, openFence } = findFences(lines)
  const top = frontMatterEnd(lines, fenced)
  const blocks = findBlocks(lines, top, fenced)
  const first = blocks[0]
  const titled = first?.kind === 'heading' && !lines[first.start]?.startsWith('##')
  const end = titled ? first.end : top
  const entries = findSections(lines, blocks.slice(titled ? 1 : 0)).flatMap((section) =>
    entriesOf(lines, section),
  )
  if (end > 0) entries.unshift({ kind: 'fixed', start: 0, end })
  return { entries, fenced, openFence }
}

function frontMatterEnd(lines: string[], fenced: Set<number>): number {
  if (lines[0]?.trimEnd() !== '---' || !/^[\w-]+:/.test(lines[1] ?? '')) return 0
  const closing = lines.findIndex((line, at) => at > 0 && line.trimEnd() === '---')
  return fenced.has(closing) ? 0 : closing + 1
}

/** Only fences at the margin count: an indented one is held together by its indentation. */
function findFences(lines: string[]): Omit<Outline, 'entries'> {
  const fenced = new Set<number>()
  let openFence: string | undefined
  lines.forEach((line, at) => {
    if (openFence === undefined) {
      openFence = /^(?:`{3,}(?=[^`]*$)|~{3,})/.exec(line)?.[0]
      return
    }
    fenced.add(at)
    if (/^ {0,3}(`+|~+)\s*$/.exec(line)?.[1]?.startsWith(openFence)) openFence = undefined
  })
  return { fenced, openFence }
}

function findBlocks(lines: string[], from: number, fenced: Set<number>): Block[] {
  const blocks: Block[] = []
  const indents = lines.map(indentOf)
  lines.forEach((line, at) => {
    if (at < from || line.trim() === '') return
    const kind = HEADING.test(line) ? 'heading' : ITEM.test(line) ? 'item' : 'prose'
    const last = blocks.at(-1)
    const open = last?.kind === 'heading' ? undefined : last
    const adjacent = open?.end === at
    const nested = open && indentOf(line) > (indents[open.start] ?? 0) + 1
    if (open && (fenced.has(at) || nested || (adjacent && kind === 'prose'))) {
      const underlined = open.kind === 'prose' && open.start === at - 1 && UNDERLINE.test(line)
      if (underlined && !fenced.has(at)) open.kind = 'heading'
      open.end = at + 1
    } else {
      blocks.push({ kind, start: at, end: at + 1 })
    }
  })
  return blocks
}

function indentOf(line: string): number {
  return line.startsWith('\t') ? 4 : line.search(/\S/)
}

type Section = [Block, ...Block[]]

function findSections(lines: string[], blocks: Block[]): Section[] {
  const sections: Section[] = []
  for (const block of blocks) {
    const section = sections.at(-1)
    if (section && belongs(lines, block, section)) section.push(block)
    else sections.push([block])
  }
  return sections
}

function belongs(lines: string[], block: Block, section: Section): boolean {
  const [head] = section
  const previous = section.at(-1) ?? head
  if (block.kind === 'heading') return false
  if (head.kind === 'item') return false
  if (previous.end === block.start || introduces(lines, previous)) return true
  return head.kind === 'heading' && block.kind === 'prose'
}

function introduces(lines: string[], block: Block): boolean {
  if (block.kind !== 'prose') return block.kind === 'heading'
  return /[:：][*_\s]*$/.test(lines[block.end - 1] ?? '')
}

function entriesOf(lines: string[], section: Section): Entry[] {
  const { start } = section[0]
  const { end } = section.at(-1) ?? section[0]
  if (section.length > 1 && end - start <= MAX_SECTION_LINES) {
    return [{ kind: 'passage', start, end }]
  }
  return section.map((block) => ({
    ...block,
    kind: introduces(lines, block) ? 'fixed' : block.kind === 'item' ? 'item' : 'passage',
  }))
}
