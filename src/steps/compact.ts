// Summarises the older part of the transcript, a chunk at a time. Until the last chunk is done,
// nothing is replaced, so a summary that fails loses no history.
import { partsBefore, pinsFor, SUMMARY_SHARE } from '../context/compaction.ts'
import { append } from '../context/entries.ts'
import { excerpt } from '../context/excerpt.ts'
import { hiddenAgents } from '../context/hidden-agents.ts'
import { sizeOf } from '../context/messages.ts'
import { toDocument } from '../engine/documents.ts'
import { next, type Effect, type Report } from '../engine/workflow.ts'
import type { Fault } from '../models/fault.ts'
import { replyText } from '../models/message.ts'
import { consult } from './ask-model.ts'
import { tidyingOf } from './chores.ts'
import { compactionEvent } from './compaction.ts'
import { closeWith, type AgentStep, type Frame, type Next } from './frame.ts'
import { chunkSizeOf, nextChunk, smallerChunk } from './history.ts'
import { renewPrompt } from './prompt.ts'
import { fillOf } from './request.ts'
import { afterFault, stillBackingOff, tryAgain } from './retry.ts'
import { failure, type AgentState, type Compaction } from './state.ts'

const MOST_FAILURES = 3
const LONGEST_SUMMARY = 12_000
const SHORTEST_SUMMARY = 600
/** After giving up, this many iterations pass before the fill alone starts another attempt. */
const RESPITE = 5

export const compact: AgentStep = {
  reach: () => 'repeatable',
  async run(frame) {
    const { state, context, transcript } = frame
    const { compaction } = state
    if (!compaction) throw new Error('No compaction is under way')
    const backOff = stillBackingOff(frame, 'compact')
    if (backOff) return backOff

    const prompt = await renewPrompt(frame, true)
    const longest = Math.min(
      compaction.room * SUMMARY_SHARE,
      chunkSizeOf(frame) / 2,
      LONGEST_SUMMARY,
    )
    const limit = Math.floor(Math.max(longest, SHORTEST_SUMMARY))
    const soFar = compaction.summary
      ? ((await context.document(compaction.summary)) as string)
      : (transcript.opening?.summary ?? '')
    const { text, end } = nextChunk(frame, compaction)
    const asked = await consult(
      frame,
      hiddenAgents.compact,
      material(soFar, text, limit, compaction),
    )

    if (asked.kind === 'stop') return asked.next
    if (asked.kind === 'fault') return afterFailedCall(frame, compaction, text, asked)

    const { effects, detail } = asked
    const summary = excerpt(replyText(asked.reply).trim(), limit * 1.5)
    if (asked.cutOff || summary === '')
      return unusable(asked.state, compaction, { effects, detail })
    if (end === undefined) {
      const fill = await fillAfter(frame, compaction, summary)
      effects.push(
        marker(frame, compaction, summary),
        ...prompt,
        compactionEvent('completed', fill),
      )
      // A run may go on for months, and its memory cannot wait for its end.
      effects.push(...(await tidyingOf(frame)))
      return onward(asked.state, { effects, detail })
    }
    const document = toDocument(summary)
    effects.push({ kind: 'store', document })
    const progress = { ...compaction, offset: end, summary: document.hash, failures: 0 }
    return next('compact', { ...asked.state, compaction: progress }, { effects, detail })
  },
}

function material(soFar: string, history: string, limit: number, { failures }: Compaction): string {
  const earlier = soFar && `<summary_so_far>\n${excerpt(soFar, limit * 1.5)}\n</summary_so_far>\n`
  // After a summary that was cut off, a shorter one is asked for.
  const words = Math.floor(limit / 7 / (1 + failures))
  return `${earlier}<transcript>\n${history}\n</transcript>\nWrite the summary, in at most ${words} words.`
}

function marker(
  { context, transcript }: Frame,
  { from, room }: Compaction,
  summary: string,
): Effect {
  const pins = pinsFor(transcript, context.run.id, from, room)
  const todos = transcript.todos?.seq
  return append('compaction', { summary, from, pins, todos, unknown: [...transcript.unknown] })
}

async function fillAfter(frame: Frame, { from, fill }: Compaction, summary: string) {
  const { transcript } = frame
  const freed = partsBefore(transcript, from).reduce(
    (sum, part) => sum + sizeOf(part, transcript.maskedThrough),
    (transcript.opening?.summary.length ?? 0) - summary.length,
  )
  const { size } = await fillOf(frame)
  return { ...fill, used: Math.max(0, Math.round(fill.used * (1 - freed / size))) }
}

function afterFailedCall(frame: Frame, compaction: Compaction, text: string, fault: Fault): Next {
  const { state } = frame
  const report = { failed: true, detail: { error: fault.message } }
  const chunk = smallerChunk(text, fault)
  if (chunk) return next('compact', { ...state, compaction: { ...compaction, chunk } }, report)
  if (isForced(state)) return afterFault(frame, 'compact', fault)
  return tryAgain(frame, 'compact', fault) ?? putOff(state, compaction, report)
}

function unusable(state: AgentState, compaction: Compaction, report: Report): Next {
  const failures = compaction.failures + 1
  const error = 'The summary was empty or cut off'
  const failed = { ...report, failed: true, detail: { ...report.detail, error } }
  if (failures < MOST_FAILURES) {
    return next('compact', { ...state, compaction: { ...compaction, failures } }, failed)
  }
  if (!isForced(state)) return putOff(state, compaction, failed)
  const message = `${error} ${failures} times, so the transcript was left as it is. Check models.compact.`
  const ending = failure('compaction_failed', message)
  return closeWith(ending, { ...state, compaction: undefined }, givenUp(compaction, failed))
}

/** Whether the run has no way on but through this compaction. */
function isForced({ refusal, compactOnly }: AgentState): boolean {
  return Boolean(refusal ?? compactOnly)
}

/** The window is not quite full, so the run goes on, and tries again later. */
function putOff(state: AgentState, compaction: Compaction, report: Report): Next {
  const later = { ...state, retry: undefined, compactAfter: state.iterations + RESPITE }
  return onward(later, givenUp(compaction, report))
}

function givenUp({ fill }: Compaction, report: Report): Report {
  return { ...report, effects: [...(report.effects ?? []), compactionEvent('failed', fill)] }
}

function onward(state: AgentState, report: Report): Next {
  const after = { ...state, compaction: undefined, refusal: undefined }
  return state.compactOnly
    ? closeWith({ status: 'completed' }, after, report)
    : next('assemble', after, report)
}
