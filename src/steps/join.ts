// Collects the results of pending calls, and waits for those that have yet to come.
import { append, type Pending } from '../context/entries.ts'
import { excerpt } from '../context/excerpt.ts'
import { watchedBy } from '../engine/waits-for.ts'
import { next, wait, type Effect } from '../engine/workflow.ts'
import { replyText } from '../models/message.ts'
import { callAt, untouchedCalls, type Requested } from './calls.ts'
import { Collector } from './collector.ts'
import { answer } from './conclude.ts'
import { deadlock } from './deadlock.ts'
import type { AgentStep, Frame, Next } from './frame.ts'
import { mailFor } from './mail.ts'
import { Results } from './results.ts'
import { hooksOf } from './rules.ts'
import { resultLimitOf } from './window.ts'

export const join: AgentStep = {
  // A wait is committed before the search for a cycle. Of two runs that begin to wait for each
  // other at the same moment, at least one then sees both waits.
  reach: (state) => (state.joining ? 'repeatable' : 'store'),

  async run(frame) {
    const { state, transcript } = frame
    if (state.forks) return awaitForks(frame, state.forks)
    if (state.answered) return awaitSubscriptions(frame)
    if (!state.joining) return next('mask', state)

    const pending = [...(transcript.current?.pending.values() ?? [])]
    const results = new Results(frame)
    const collector = await Collector.of(
      frame,
      pending.map((call) => call.pending),
    )
    const hooks = hooksOf(frame)
    const hooked = [...(state.batch?.grants ?? [])]
    const open: { call: Requested; pending: Pending }[] = []
    for (const entry of pending) {
      const call = callAt(frame, entry.index)
      const collected = await collector.collect(entry.pending)
      if (collected) results.add(call, collected, { said: collected.said })
      else open.push({ call, pending: entry.pending })
      if (collected && hooks.matches('PostToolUse', call.name)) {
        hooked.push({ index: call.index, args: entry.args })
      }
    }
    const effects = [...collector.effects, ...results.effects]
    const batch = hooked.length > 0 ? ({ grants: hooked, replay: 'atomic' } as const) : undefined
    // Hooks wait behind a question, which must be answerable at any moment. After them the run is
    // still joining, and so comes back here for the calls that are open.
    const asking = open.some((it) => it.pending.kind === 'question')
    if (batch && !asking) return next('post-hook', { ...state, batch }, { effects })
    if (open.length > 0) return wait('join', { ...state, batch }, termsOf(frame, open), { effects })
    const following = untouchedCalls(frame).length > 0 ? 'authorize' : 'mask'
    return next(following, { ...state, joining: undefined }, { effects })
  },
}

function termsOf({ context }: Frame, open: { call: Requested; pending: Pending }[]) {
  const runIds: string[] = []
  const names: string[] = []
  let until: number | null = null
  for (const { call, pending } of open) {
    if (pending.kind === 'question') {
      // Nothing else wakes the run, so that the question can be answered at any moment.
      const { question } = pending
      const signals = ['response', 'interjection']
      const id = `${context.run.id}-${call.id}`
      return { id, reason: 'question', person: true, signals, detail: { question } }
    }
    if ('runId' in pending) runIds.push(pending.runId)
    else if (pending.until !== null) until = Math.min(until ?? Infinity, pending.until)
    if (pending.kind === 'signal') names.push(pending.name)
  }
  const signals = ['ended', ...names.map((name) => `signal:${name}`)]
  if (runIds.length > 0) return { reason: 'agent', signals, until, detail: { runIds } }
  if (names.length > 0)
    return { reason: 'signal', signals, until, detail: { name: names[0], names } }
  return { reason: 'sleep', until }
}

async function awaitForks(frame: Frame, forks: Pending[]): Promise<Next> {
  const collector = await Collector.of(frame, forks)
  const { effects } = collector
  const open: Pending[] = []
  for (const fork of forks) {
    const collected = await collector.collect(fork)
    if (!collected) {
      open.push(fork)
      continue
    }
    const report = excerpt(collected.text, resultLimitOf(frame))
    const text = `The skill has run as a sub-agent. Pass on what it reports:\n${report}`
    effects.push(append('note', { text }))
  }
  if (open.length === 0) return next('assemble', { ...frame.state, forks: undefined }, { effects })
  const runIds = open.flatMap((fork) => ('runId' in fork ? fork.runId : []))
  const terms = { reason: 'agent', signals: ['ended'], detail: { runIds } }
  return wait('join', { ...frame.state, forks: open }, terms, { effects })
}

/** The model has answered, but asked to hear of tasks that have yet to end. */
async function awaitSubscriptions(frame: Frame): Promise<Next> {
  const { state, context, transcript } = frame
  const { id } = context.run
  const signals = ['notice', 'nudge', 'interjection'] as const
  // In this order: a watch that fires between the two reads is then seen as its notice.
  const tasks = await context.read((sql) => watchedBy(sql, id))
  if ((await mailFor(context, ...signals)).length > 0) return next('assemble', state)
  if (tasks.length === 0) {
    return answer(state, transcript.current ? replyText(transcript.current.reply) : '')
  }

  // Two runs that subscribed to each other at the same moment were both let through.
  for (const task of tasks) {
    const refusal = await deadlock(context, [task])
    if (!refusal) continue
    const effects: Effect[] = [
      { kind: 'unwatch', watchedId: task.id, runId: id },
      append('note', { text: `You are no longer subscribed to ${task.id}. ${refusal}` }),
    ]
    return next('assemble', { ...state, answered: undefined }, { effects })
  }
  const detail = { runIds: tasks.map((task) => task.id) }
  return wait('join', state, { reason: 'agent', signals: [...signals], detail })
}
