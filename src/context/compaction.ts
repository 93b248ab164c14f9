// What a compaction keeps, and what it gives up to the summary. Cuts fall between parts, so a call
// is never parted from its result.
import type { Pin } from './entries.ts'
import { sizeOf } from './messages.ts'
import { keptOf, type Words } from './opening.ts'
import type { Part, Transcript } from './transcript.ts'

// Shares of the room that the prompt and the tools leave in the window.
const TAIL_SHARE = 0.2
/** The model has yet to see the latest results, so they stay even if they take this much. */
const UNSEEN_SHARE = 0.5
const WORDS_SHARE = 0.2
const SKILLS_SHARE = 0.2
export const SUMMARY_SHARE = 0.15

/** However little room there seems to be, the budget for words, or for skills, is no less. */
const SMALLEST_BUDGET = 2000
const MOST_PINS = 200
/** A message is cut to fit what is left of the budget, but not to less than this. */
const SHORTEST_PIN = 400

export interface Cut {
  /** The first entry that stays as it is. */
  from: number
  /** Characters that the summary will stand for. */
  frees: number
}

/** Where to cut, so that the latest parts stay. `room` is in characters; with none, none stay. */
export function cutFor(transcript: Transcript, runId: string, room: number): Cut {
  const latest = transcript.current?.results.length ? transcript.current.seq : Infinity
  let from = transcript.length + 1
  let kept = 0
  let frees = 0
  for (const part of transcript.parts.toReversed()) {
    const size = sizeOf(part, transcript.maskedThrough)
    kept += size
    if (kept <= room * (part.seq >= latest ? UNSEEN_SHARE : TAIL_SHARE)) from = part.seq
    else if (!(part.kind === 'user' && part.input && part.runId === runId)) frees += size
  }
  return { from, frees }
}

export function partsBefore(transcript: Transcript, from: number): Part[] {
  return transcript.parts.filter(({ seq }) => seq < from)
}

/**
 * The run's own input stays whole, whatever its size. Then, within a budget, come the session's
 * first message and the person's other words, latest first. Skills have a budget of their own.
 */
export function pinsFor(transcript: Transcript, runId: string, from: number, room: number): Pin[] {
  const all = [
    ...(transcript.opening?.words ?? []),
    ...partsBefore(transcript, from).flatMap(wordsOf),
  ]
  const isInput = (words: Words) => words.input === true && words.runId === runId
  const messages = all.filter((words) => !words.skill && !isInput(words))
  const skills = new Map(all.filter(({ skill }) => skill).map((words) => [words.skill, words]))
  return [
    ...all.filter(isInput).map(({ seq }) => ({ seq })),
    ...within(room * WORDS_SHARE, [...messages.slice(0, 1), ...messages.slice(1).toReversed()]),
    ...within(room * SKILLS_SHARE, [...skills.values()].toReversed()),
  ].sort((a, b) => a.seq - b.seq)
}

function within(characters: number, candidates: Words[]): Pin[] {
  const pins: Pin[] = []
  let budget = Math.floor(Math.max(characters, SMALLEST_BUDGET))
  for (const [at, { seq, text }] of candidates.slice(0, MOST_PINS).entries()) {
    // A long text may take half of what is left, so that it does not crowd out those after it.
    const shares = text.length > SHORTEST_PIN && at < candidates.length - 1
    const limit = shares ? Math.floor(budget / 2) : budget
    if (text.length > limit && limit < SHORTEST_PIN) continue
    pins.push(text.length <= limit ? { seq } : { seq, limit })
    budget -= Math.min(text.length, limit)
  }
  return pins
}

function wordsOf(part: Part): Words[] {
  if (part.kind === 'user') {
    const { seq, runId, text, from, input } = part
    return from === undefined || input ? [{ seq, runId, text, input }] : []
  }
  if (part.kind === 'skill') return [{ seq: part.seq, text: part.text, skill: part.name }]
  if (part.kind !== 'iteration') return []
  return part.results.flatMap((result) => {
    const kept = result && keptOf(result)
    return kept ? [{ seq: result.seq, ...kept }] : []
  })
}
