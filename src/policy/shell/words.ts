// What can be known of a shell word before it is expanded.
import type { Assignment, Word as WordNode, WordPart } from 'unbash'

/** Stands for text that is known only when the line runs. No real argument can hold it. */
export const HOLE = '\0'

export interface Word {
  /** As it was typed. */
  source: string
  /** Without quotes, and with a `HOLE` for each expansion or wildcard. */
  value: string
  /** How many arguments it becomes: one, any number that each fit `value`, or anything at all. */
  spread: 'one' | 'fitting' | 'any'
  /** It expands to whole numbers only. For an assignment, its value does. */
  numeric: boolean
}

/** Arguments that come from elsewhere, such as the input of `xargs`. */
export const ANY_WORDS: Word = { source: '…', value: HOLE, spread: 'any', numeric: false }

/** Gives the likely value of a variable. */
export type Lookup = (name: string) => string | undefined

export function plainWord(value: string): Word {
  return { source: value, value, spread: 'one', numeric: /^-?\d*$/.test(value) }
}

export function wordOf(node: WordNode | Assignment, lookup?: Lookup): Word {
  if (node.type === 'Assignment') return assignmentOf(node, lookup)
  const word: Word = { source: node.text, value: '', spread: 'one', numeric: true }
  if (node.parts) for (const part of node.parts) append(word, part, false, lookup)
  else appendText(word, node.value)
  // `~+`, `~-` and `~name` are folders that only the shell knows.
  if (/^~[^/]/.test(node.text)) word.value = word.value.replace(/^[^/]*/, HOLE)
  return word
}

function assignmentOf(node: Assignment, lookup?: Lookup): Word {
  const target = `${node.name}${node.index ? `[${HOLE}]` : ''}${node.append ? '+' : ''}`
  const { value, numeric } =
    node.value.type === 'Word' ? wordOf(node.value, lookup) : { value: `(${HOLE})`, numeric: false }
  return { source: node.text, value: `${target}=${value}`, spread: 'one', numeric }
}

function append(word: Word, part: WordPart, quoted: boolean, lookup?: Lookup): void {
  switch (part.type) {
    case 'Literal':
    case 'SingleQuoted':
    case 'AnsiCQuoted':
      return appendText(word, part.value)
    case 'DoubleQuoted':
    case 'LocaleString':
      return part.parts.forEach((inner) => append(word, inner, true, lookup))
    case 'Glob':
    case 'ExtendedGlob':
      return appendHole(word, 'fitting', false)
    case 'BraceExpansion':
      if (/[$`]/.test(part.text)) return appendHole(word, 'any', false)
      return appendHole(word, 'fitting', /^\{-?\d+(\.\.-?\d+){1,2}\}$/.test(part.text))
    case 'ArithmeticExpansion':
      return appendHole(word, 'one', true)
    case 'ProcessSubstitution':
      return appendHole(word, 'one', false)
    case 'CommandExpansion':
      return appendHole(word, quoted ? 'one' : 'any', false)
    case 'SimpleExpansion':
    case 'ParameterExpansion': {
      if (/^\$([?#$!]|\{#\w+(\[[@*]\])?\})$/.test(part.text)) return appendHole(word, 'one', true)
      const likely = lookup?.(part.text.replace(/^\$\{?|\}$/g, ''))
      if (likely !== undefined) return appendText(word, likely)
      // "$@" and "${list[@]}" are many words in spite of their quotes.
      return appendHole(word, quoted && !part.text.includes('@') ? 'one' : 'any', false)
    }
  }
}

function appendText(word: Word, text: string): void {
  word.value += text
  word.numeric &&= /^-?\d*$/.test(text)
}

function appendHole(word: Word, spread: Word['spread'], numeric: boolean): void {
  word.value += HOLE
  word.numeric &&= numeric
  if (word.spread !== 'any' && spread !== 'one') word.spread = spread
}

export function isKnown(word: Word): boolean {
  return !word.value.includes(HOLE)
}

/** Whether an argument that `word` becomes could equal `other`, which may have holes as well. */
export function couldBe(word: Word, other: string): boolean {
  if (word.spread === 'any') return true
  const ours = word.value.split(HOLE)
  const theirs = other.split(HOLE)
  if (ours.length === 1) return fits(theirs, word.value)
  if (theirs.length === 1) return fits(ours, other)
  const [a = '', b = '', y = '', z = ''] = [ours[0], theirs[0], ours.at(-1), theirs.at(-1)]
  return (a.startsWith(b) || b.startsWith(a)) && (y.endsWith(z) || z.endsWith(y))
}

/** Whether `text` is these pieces with anything between them. It never backtracks. */
export function fits(pieces: string[], text: string): boolean {
  const first = pieces[0] ?? ''
  const last = pieces.at(-1) ?? ''
  if (pieces.length === 1) return text === first
  if (!text.startsWith(first) || !text.endsWith(last)) return false
  let at = first.length
  for (const piece of pieces.slice(1, -1)) {
    const found = text.indexOf(piece, at)
    if (found < 0) return false
    at = found + piece.length
  }
  return at <= text.length - last.length
}

/** The name of the program that a word runs, wherever it is kept and however it is cased. */
export function programOf(value: string): string {
  return value.slice(value.lastIndexOf('/') + 1).toLowerCase()
}
