// Every ending passes through here. It stops what the run left running and answers its dangling
// calls, so that the transcript is valid for whatever comes next in the session. It must work
// whatever state the settings are in.
import { append, type Pending } from '../context/entries.ts'
import { readRun, type Outcome } from '../engine/records.ts'
import { unfinishedIn } from '../engine/waits-for.ts'
import { end, type Effect } from '../engine/workflow.ts'
import { replyText } from '../models/message.ts'
import type { Output } from '../tools/tool.ts'
import { callContext } from './call-context.ts'
import { callsOf, type Requested } from './calls.ts'
import { choresAfter } from './chores.ts'
import { compactionEvent } from './compaction.ts'
import { outputOf } from './conclude.ts'
import { UNKNOWN_OUTCOME } from './execute.ts'
import type { AgentStep, Frame } from './frame.ts'
import { dismiss } from './hosted/dismiss.ts'
import { Results } from './results.ts'
import { venueOf } from './venue.ts'

/** Of a command's output, when it is ended early. */
const PARTIAL_CHARS = 2000

export const close: AgentStep = {
  reach: (state) => (state.hosted || state.batch?.replay === 'reattach' ? 'lasting' : 'store'),

  async run(frame) {
    const { state, transcript } = frame
    const cutShort = state.hosted && (await dismiss(frame))
    const outcome = await outcomeOf(frame)
    const why = outcome.status === 'failed' ? `failed (${outcome.error.code})` : 'was cancelled'
    const results = new Results(frame, PARTIAL_CHARS)
    for (const call of callsOf(transcript.current)) {
      if (!transcript.current?.results[call.index])
        results.add(call, await abandon(frame, call, why))
    }
    const effects: Effect[] = results.effects
    if (cutShort) effects.push(...cutShort)
    for (const fork of state.forks ?? []) effects.push(...callOff(fork))
    if (outcome.status !== 'completed' && state.begun && awaitsReply(frame)) {
      effects.push(append('gap', { text: `(No answer: this run ${why}.)` }))
    }
    if (state.ending?.status === 'cancelled') effects.push(...(await dropQueue(frame)))
    if (state.begun) effects.push(...(await choresAfter(frame, outcome)))
    if (state.compaction) effects.push(compactionEvent('failed', state.compaction.fill))
    const shared = state.ending?.status === 'shared'
    effects.push(...((await venueOf(frame)?.afterTurn(frame.context, outcome, shared)) ?? []))
    return end(outcome, { ...state, ending: undefined, batch: undefined }, { effects })
  },
}

async function outcomeOf(frame: Frame): Promise<Outcome> {
  const { state, context, transcript } = frame
  const { ending } = state
  if (!ending) throw new Error('The run has no ending')
  if (ending.status === 'shared') {
    const other = await context.read((sql) => readRun(sql, ending.runId))
    return other?.outcome ?? { status: 'cancelled' }
  }
  if (ending.status === 'skipped') return { status: 'completed', output: '' }
  if (ending.status !== 'completed') return ending
  if (state.compactOnly) return { status: 'completed', output: transcript.opening?.summary ?? '' }
  const output = await outputOf(
    frame,
    transcript.current ? replyText(transcript.current.reply) : '',
  )
  if (!output.ok) throw new Error(output.problem)
  return { status: 'completed', output: output.value }
}

/**
 * The messages queued behind a cancelled job would take it up again. Those behind a chat turn, a tick or
 * another message are not its business, and still get their answers.
 */
async function dropQueue({ context, mode }: Frame): Promise<Effect[]> {
  const { id, sessionId } = context.run
  const [first] = await context.journal.read(0, 1)
  if (mode === 'chat' || mode === 'daemon' || (first && first.runId !== id)) return []
  const queue = await context.read((sql) => unfinishedIn(sql, sessionId))
  return queue.flatMap((run) => (run.id === id ? [] : { kind: 'cancel', runId: run.id }))
}

function awaitsReply({ transcript }: Frame): boolean {
  const last = transcript.parts.at(-1)
  return last?.kind === 'iteration' ? callsOf(last).length > 0 : last?.kind !== 'gap'
}

function callOff(pending: Pending): Effect[] {
  return 'runId' in pending ? [{ kind: 'cancel', runId: pending.runId }] : []
}

async function abandon(frame: Frame, call: Requested, why: string): Promise<Output> {
  const { state, context, services, transcript } = frame
  const stopped = `Stopped: the run ${why}.`
  const pending = transcript.current?.pending.get(call.index)?.pending
  if (pending) return { text: stopped, failed: true, effects: callOff(pending) }

  const replay = state.batch?.grants.some(({ index }) => index === call.index) && state.batch.replay
  if (replay === 'once' || replay === 'keyed') {
    return { text: `${stopped} ${UNKNOWN_OUTCOME}`, failed: true, unknown: replay === 'once' }
  }
  if (replay !== 'reattach') return { text: `Not run: the run ${why}.`, failed: true }
  const tool = services.tools.find(({ name }) => name === call.name)
  const terms = { signal: context.signal, resultLimit: PARTIAL_CHARS }
  const output = await tool?.cancel?.(callContext(frame, call, terms))
  return { text: output ? `${stopped} It had printed:\n${output}` : stopped, failed: true }
}
