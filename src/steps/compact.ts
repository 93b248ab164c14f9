// Summarises the older part of the transcript, a chunk at a time. Until the last chunk is done,
// nothing is replaced, so a summary that fails loses no history.
import { pinsFor, SUMMARY_SHARE } from '../context/compaction.ts'
import { append } from '../context/entries.ts'
import { excerpt } from '../context/excerpt.ts'
import { hiddenAgents } from '../context/hidden-agents.ts'
import { sizeOf } from '../context/messages.ts'
import { toDocument } from '../engine/documents.ts'
import { next, type Effect, type Report } from '../engine/workflow.ts'
import { replyText } from '../models/message.ts'
import { consult } from './ask-model.ts'
import { compactionEvent, roomOf } from './compaction.ts'
import { closeWith, type AgentStep, type Frame, type Next } from './frame.ts'
import { chunkSizeOf, nextChunk } from './history.ts'
import { renewPrompt } from './prompt.ts'
import { afterFault, stillBackingOff } from './retry.ts'
import { failure, type AgentState, type Compaction } from './state.ts'

const MOST_FAILURES = 3
const SMALLEST_CHUNK = 500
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

    const room = await roomOf(frame)
    const prompt = await renewPrompt(frame, true)
    const longest = Math.min(room * SUMMARY_SHARE, chunkSizeOf(frame) / 2, LONGEST_SUMMARY)
    const limit = Math.floor(Math.max(longest, SHORTEST_SUMMARY))
    const soFar = compaction.summary
      ? ((await context.document(compaction.summary)) as string)
      : (transcript.opening?.summary ?? '')
    const { text, end } = nextChunk(frame, compaction)
    const asked = await consult(frame, hiddenAgents.compact, material(soFar, text, limit))

    if (asked.kind === 'stop') return asked.next
    if (asked.kind === 'fault') {
      const smaller = Math.floor(Math.min(chunkSizeOf(frame), text.length) / 2)
      if (!['overflow', 'invalid'].includes(asked.fault) || smaller < SMALLEST_CHUNK) {
        return afterFault(frame, 'compact', asked)
      }
      const report = { failed: true, detail: { error: asked.message } }
      return next('compact', { ...state, compaction: { ...compaction, chunk: smaller } }, report)
    }

    const { effects, detail } = asked
    const summary = excerpt(replyText(asked.reply).trim(), limit * 1.5)
    if (asked.cutOff || summary === '')
      return unusable(frame, asked.state, compaction, { effects, detail })
    if (end === undefined) {
      effects.push(marker(frame, compaction.from, summary, room), ...prompt)
      effects.push(
        await compactionEvent(frame, 'completed', freed(frame, compaction.from) - summary.length),
      )
      return onward(asked.state, { effects, detail })
    }
    const document = toDocument(summary)
    effects.push({ kind: 'store', document })
    const progress = { ...compaction, offset: end, summary: document.hash, failures: 0 }
    return next('compact', { ...asked.state, compaction: progress }, { effects, detail })
  },
}

function material(soFar: string, history: string, limit: number): string {
  const earlier = soFar && `<summary_so_far>\n${excerpt(soFar, limit * 1.5)}\n</summary_so_far>\n`
  const words = Math.floor(limit / 7)
  return `${earlier}<transcript>\n${history}\n</transcript>\nWrite the summary, in at most ${words} words.`
}

function marker(
  { context, transcript }: Frame,
  from: number,
  summary: string,
  room: number,
): Effect {
  const pins = pinsFor(transcript, context.run.id, from, room)
  const todos = transcript.todos?.seq
  return append('compaction', { summary, from, pins, todos, unknown: [...transcript.unknown] })
}

function freed({ transcript: { parts, maskedThrough } }: Frame, from: number): number {
  return parts.reduce((sum, part) => sum + (part.seq < from ? sizeOf(part, maskedThrough) : 0), 0)
}

async function unusable(
  frame: Frame,
  state: AgentState,
  compaction: Compaction,
  report: Report,
): Promise<Next> {
  const failures = compaction.failures + 1
  const error = 'The summary was empty or cut off'
  const failed = { ...report, failed: true, detail: { ...report.detail, error } }
  if (failures < MOST_FAILURES) {
    return next('compact', { ...state, compaction: { ...compaction, failures } }, failed)
  }
  failed.effects = [...(report.effects ?? []), await compactionEvent(frame, 'failed')]
  if (!state.refusal && !state.compactOnly) {
    return onward({ ...state, compactAfter: state.iterations + RESPITE }, failed)
  }
  const message = `${error} ${failures} times, so the transcript was left as it is. Check models.compact.`
  return closeWith(failure('compaction_failed', message), state, failed)
}

function onward(state: AgentState, report: Report): Next {
  const after = { ...state, compaction: undefined, refusal: undefined }
  return state.compactOnly
    ? closeWith({ status: 'completed' }, after, report)
    : next('assemble', after, report)
}
