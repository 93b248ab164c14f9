// Runs the calls that `authorize` let through. The commit that entered this step is the record that
// they may have started, and each tool's replay policy says what that means after a crash.
import { append } from '../context/entries.ts'
import { messageOf } from '../definitions/error.ts'
import { StorageError } from '../engine/db.ts'
import { next, type Reach } from '../engine/workflow.ts'
import type { Output, Replay } from '../tools/tool.ts'
import { labelOf } from './activity.ts'
import { callContext, type Terms } from './call-context.ts'
import {
  fingerprint,
  grantedCall,
  untouchedCalls,
  vet,
  type Requested,
  type Vetted,
} from './calls.ts'
import { closeWith, type AgentStep, type Frame } from './frame.ts'
import { Judge } from './judge.ts'
import { inTime, outOfTime } from './limits.ts'
import { Results } from './results.ts'
import { hooksOf, policyOf } from './rules.ts'
import { failure, type AgentState, type Grant } from './state.ts'
import { toolboxOf } from './toolbox.ts'
import { resultLimitOf } from './window.ts'

const REACH: Record<Replay, Reach> = {
  repeat: 'repeatable',
  // The commit lets the call see the runs that earlier calls started.
  atomic: 'repeatable',
  keyed: 'lasting',
  once: 'lasting',
  reattach: 'detached',
}

export const UNKNOWN_OUTCOME =
  'The call was interrupted, and its outcome is unknown: it may or may not have had its effect. Check before you do it again.'

export const execute: AgentStep = {
  reach: (state) => REACH[state.batch?.replay ?? 'repeat'],

  async run(frame) {
    const { batch } = frame.state
    if (!batch) throw new Error('There is nothing to execute')
    const { interrupted, resumed } = frame.context
    // Only a grant that has lapsed goes back: leaving the step clears its count of crashes.
    if (resumed && !mayHaveRun(frame) && !(await stillGranted(frame, batch.grants))) {
      return next('authorize', { ...frame.state, batch: undefined })
    }

    // Whatever can fail is read first: nothing may come between an effect and its result.
    const resultLimit = resultLimitOf(frame)
    const toolbox = await toolboxOf(frame)
    const jobs: Job[] = []
    for (const grant of batch.grants) {
      const call = await grantedCall(frame, grant)
      jobs.push({ call, grant, vetted: vet(toolbox, call, frame.session.workspace) })
    }
    const policy = jobs.some(roams) ? await policyOf(frame) : undefined
    const hooks = hooksOf(frame)
    const done = await inTime(frame, (signal) =>
      Promise.all(
        jobs.map(async (job) => {
          const output = await perform(frame, job, { signal, policy, resultLimit })
          return { call: job.call, grant: job.grant, output }
        }),
      ),
    )
    if (!done) return closeWith(outOfTime(frame), frame.state, { failed: true })

    const results = new Results(frame, resultLimit)
    const state: AgentState = {
      ...frame.state,
      batch: undefined,
      recovered: frame.state.recovered ?? (interrupted || undefined),
    }
    for (const { call, grant, output } of done) {
      const note = grant.context && ((await frame.context.document(grant.context)) as string)
      const text = note ? `${output.text}\n\n${note}` : output.text
      const settles =
        grant.approved && frame.transcript.unknown.size > 0 ? fingerprint(call) : undefined
      results.add(call, { ...output, text }, { settles, args: grant.args })
      if (output.pending) state.joining = true
      if (output.pending && note) results.effects.push(append('note', { text: note }))
      if (output.progress) state.progress = output.progress
    }
    const report = {
      effects: results.effects,
      detail: { calls: done.map(({ call }) => labelOf(call)) },
      failed: done.some(({ output }) => output.failed),
    }
    const surrender = done.find(({ output }) => output.giveUp)
    if (surrender) return closeWith(failure('gave_up', surrender.output.text), state, report)
    if (
      done.some(({ call, output }) => !output.pending && hooks.matches('PostToolUse', call.name))
    ) {
      return next('post-hook', { ...state, batch }, report)
    }
    return next(untouchedCalls(frame).length > done.length ? 'authorize' : 'join', state, report)
  },
}

function mayHaveRun({ state, context }: Frame): boolean {
  return context.interrupted && REACH[state.batch?.replay ?? 'repeat'] !== 'repeatable'
}

/** The rules may have changed while the run stood still. */
async function stillGranted(frame: Frame, grants: Grant[]): Promise<boolean> {
  const judge = await Judge.of(frame)
  return (await Promise.all(grants.map((grant) => judge.upholds(grant)))).every(Boolean)
}

interface Job {
  call: Requested
  grant: Grant
  vetted: Vetted
}

/** A search or a redirect leads to paths and hosts that the rules have yet to be asked about. */
function roams({ vetted }: Job): boolean {
  return vetted.ok && (vetted.access?.kind === 'read' || vetted.access?.kind === 'fetch')
}

/** A tool's failure is a result like any other. */
async function perform(frame: Frame, { call, grant, vetted }: Job, terms: Terms): Promise<Output> {
  const { state, context } = frame
  // A tool that was edited while the server was down may no longer honour its key.
  const replayable = vetted.ok && vetted.tool.replay === state.batch?.replay
  // A command is reattached, and a keyed write recognised, by what it left in its own node's spool.
  const traceless = state.batch?.replay === 'once' || context.displaced
  if (mayHaveRun(frame) && (!replayable || traceless)) {
    return { text: UNKNOWN_OUTCOME, failed: true, unknown: true }
  }
  if (!vetted.ok) return { text: vetted.problem, failed: true }
  if (!replayable)
    return { text: `${call.name} has just been changed. Call it again.`, failed: true }

  const { tool, args, access } = vetted
  const approvedPath = grant.approved && access?.kind === 'read' ? access.path : undefined
  try {
    const output = await tool.run(args, callContext(frame, call, { ...terms, approvedPath }))
    return typeof output === 'string' ? { text: output } : output
  } catch (error) {
    if (error instanceof StorageError) throw error
    return { text: `Error: ${messageOf(error)}`, failed: true }
  }
}
