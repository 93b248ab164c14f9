// Ranks notes by the query's words that they hold, a rare word counting for more. There is no
// index to go stale under a person's edits: each word is one regular-expression pass over the text.
import { around } from './excerpt.ts'
import type { TopicText } from './shelf.ts'

const MAX_WORDS = 12
const MAX_WORD_LENGTH = 100
const MAX_HITS = 15
const MAX_HIT_CHARS = 600
/** How many of the best are looked at again for the query's exact wording. */
const SHORTLIST = 500

const FILLERS = new Set(
  'a about an and are at be did do does for how i in is it my of on or our that the to was we what when where which who with'.split(
    ' ',
  ),
)

/** Scripts that put no space between words. */
const UNSPACED = /[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Thai}]/u

export interface Found {
  /** Best first. */
  hits: TopicText[]
  /** How many notes matched, shown or not. */
  total: number
}

/** A note is a line at the margin with the indented lines after it. */
interface Notes {
  file: TopicText
  /** Where each note starts, and then where the last one ends. */
  starts: number[]
  scores: Float64Array
}

export function search(files: TopicText[], query: string): Found {
  const patterns = wordsOf(query).map(patternOf)
  const all = files.map(notesOf)
  const count = all.reduce((sum, { scores }) => sum + scores.length, 0)
  for (const pattern of patterns) {
    const matches = all.map((notes) => ({ notes, at: matching(notes, pattern) }))
    const matched = matches.reduce((sum, { at }) => sum + at.length, 0)
    const weight = Math.log(1 + count / (matched || 1))
    for (const { notes, at } of matches) {
      for (const note of at) notes.scores[note] = (notes.scores[note] ?? 0) + weight
    }
  }

  const { shortlist, total } = best(all)
  const phrase = query.trim().toLowerCase()
  const hits = shortlist
    .map((hit) => ({ ...hit, exact: Number(hit.text.toLowerCase().includes(phrase)) }))
    .sort((a, b) => b.exact - a.exact || b.score - a.score)
    .slice(0, MAX_HITS)
    .map(({ scope, topic, text }) => {
      const first = Math.min(...patterns.map((it) => text.search(it)).filter((at) => at >= 0))
      return { scope, topic, text: around(text, first, MAX_HIT_CHARS) }
    })
  return { hits, total }
}

function wordsOf(query: string): string[] {
  const runs = query.toLowerCase().match(/[\p{L}\p{N}][\p{L}\p{M}\p{N}]*/gu) ?? []
  const words = runs.flatMap((run) => {
    const word = run.slice(0, MAX_WORD_LENGTH)
    if (!UNSPACED.test(word)) return word
    const segments = new Intl.Segmenter(undefined, { granularity: 'word' }).segment(word)
    return Array.from(segments, ({ segment }) => segment)
  })
  const telling = words.filter((word) => !FILLERS.has(word))
  return [...new Set(telling.length > 0 ? telling : words)].slice(0, MAX_WORDS)
}

/** Matches from the start of a word, so "deploys" finds "deployment" but "port" not "report". */
function patternOf(word: string): RegExp {
  const stem = word.replace(/(?<=[a-z]{3})(?:ing|ed|ies|es|(?<!s)s|[ey])$/, '')
  const spelled = `(?:${[...new Set([stem.normalize('NFC'), stem.normalize('NFD')])].join('|')})`
  const start = /^\w/.test(stem) && !UNSPACED.test(stem) ? `(?<![a-z\\d]${spelled})` : ''
  const end = /^\w{1,2}$|^\d+$/.test(stem) ? '(?![a-z\\d])' : ''
  return new RegExp(spelled + start + end, 'gi')
}

function notesOf(file: TopicText): Notes {
  const { text } = file
  const starts = [0]
  for (let at = text.indexOf('\n'); at !== -1; at = text.indexOf('\n', at + 1)) {
    if (text.charCodeAt(at + 1) > 32) starts.push(at + 1)
  }
  starts.push(text.length)
  return { file, starts, scores: new Float64Array(starts.length - 1) }
}

function matching({ file, starts }: Notes, pattern: RegExp): number[] {
  const found: number[] = []
  let note = 0
  pattern.lastIndex = 0
  while (pattern.test(file.text)) {
    while ((starts[note + 1] ?? Infinity) < pattern.lastIndex) note++
    found.push(note)
    pattern.lastIndex = starts[note + 1] ?? file.text.length
  }
  return found
}

/** Of equals, those in an earlier file come first, and within a file the newer. */
function best(all: Notes[]) {
  let shortlist: { notes: Notes; at: number; score: number }[] = []
  const trim = () => shortlist.sort((a, b) => b.score - a.score).slice(0, SHORTLIST)
  let threshold = 0
  let total = 0
  for (const notes of all) {
    for (let at = notes.scores.length - 1; at >= 0; at--) {
      const score = notes.scores[at] ?? 0
      if (score > 0) total++
      if (score <= threshold || shortlist.push({ notes, at, score }) < 2 * SHORTLIST) continue
      shortlist = trim()
      threshold = shortlist.at(-1)?.score ?? 0
    }
  }
  const hits = trim().map(({ notes: { file, starts }, at, score }) => {
    return { ...file, text: file.text.slice(starts[at], starts[at + 1]).trim(), score }
  })
  return { shortlist: hits, total }
}
