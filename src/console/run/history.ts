// A run's steps as a story: which iteration each belongs to, and what lay between them.
import type { Run, Step } from '../data/shapes.ts'
import { elapsed, exact, percent, rounded, spoken } from '../format.ts'
import type { Tone } from '../ui/badge.tsx'

/** A step, or the time after it in which nothing ran. */
export interface Moment {
  step: Step
  idle: boolean
  iteration: number
  at: string
  /** Null for a wait that goes on. */
  ms: number | null
}

/** A model call that was answered. */
export interface Call {
  step: Step
  iteration: number
  usage: Run['tokenUsage']
}

export interface History {
  moments: Moment[]
  calls: Call[]
}

/** A shorter gap between two steps is a commit, or a turn in the queue. */
const NOTABLE_GAP_MS = 1000

/** A fork counts on from the iterations `before` it. */
export function historyOf(steps: Step[], before: number): History {
  const history: History = { moments: [], calls: [] }
  for (const [index, step] of steps.entries()) {
    const { name, detail, startedAt, endedAt } = step
    const opens = ['precheck', 'assemble', 'call-model'].includes(name)
    const iteration = before + history.calls.length + Number(opens)
    if (name === 'call-model' && detail.usage) {
      history.calls.push({ step, iteration, usage: detail.usage })
    }
    const ms = elapsed(startedAt, endedAt)
    history.moments.push({ step, idle: false, iteration, at: startedAt, ms })

    const following = steps[index + 1]
    const gap = following ? elapsed(endedAt, following.startedAt) : null
    if (detail.waiting ?? (gap ?? 0) >= NOTABLE_GAP_MS) {
      history.moments.push({ step, idle: true, iteration, at: endedAt, ms: gap })
    }
  }
  return history
}

export function isTrouble({ step, idle }: Moment): boolean {
  return !idle && (step.outcome === 'failed' || step.outcome === 'interrupted')
}

/** Leaves out bookkeeping that went as usual, and a step that only began the wait shown after it. */
export function isNotable({ step: { name, outcome, detail }, idle }: Moment): boolean {
  if (idle) return true
  if (outcome !== 'ok') return outcome !== 'waiting'
  return !['assemble', 'authorize', 'join', 'mask'].includes(name) || detail.masked !== undefined
}

/** The answered call whose reply the moment acts on, or is. */
export function callOf({ calls }: History, { iteration }: Moment): Call | undefined {
  return calls.find((call) => call.iteration === iteration)
}

export function toneOfMoment(moment: Moment): Tone {
  if (moment.idle) return 'warn'
  if (isTrouble(moment)) return 'bad'
  if (moment.step.name === 'execute') return 'tool'
  return moment.step.detail.model ? 'model' : 'plain'
}

const WAITS: Partial<Record<string, string>> = {
  approval: 'for approval',
  question: 'for an answer',
  agent: 'for another run',
  signal: 'for a signal',
  sleep: 'asleep',
  backoff: 'before trying again',
  retries_exhausted: 'out of retries',
}

export function describe({ step: { outcome, detail }, idle }: Moment): string {
  const { usage, calls, refused, masked, error, waiting, tool } = detail
  const wait = waiting && `${WAITS[waiting] ?? spoken(waiting)}${tool ? ` of ${tool}` : ''}`
  if (idle) return wait ?? 'paused, queued, or the server was down'
  if (outcome === 'interrupted') return 'The process died here'
  if (outcome === 'stopped') return 'The server was stopped here'
  if (outcome === 'cancelled') return 'The run was cancelled here'
  if (error) return error
  if (usage) return describeUsage(usage)
  if (refused) return `Refused: ${refused}`
  if (masked) return `Hid ${exact(masked)} characters of old results`
  return calls?.join(' · ') ?? (wait ? `Begins to wait ${wait}` : '')
}

function describeUsage({ input, output, cache }: Run['tokenUsage']): string {
  const cached = cache > 0 ? ` (${percent(cache, input)} cached)` : ''
  return `${rounded(input)} in${cached}, ${rounded(output)} out`
}
