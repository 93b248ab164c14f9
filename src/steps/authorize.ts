// Decides the next call of the latest reply: it is refused, put to a person, or handed to `execute`.
import { append } from '../context/entries.ts'
import { DefinitionError } from '../definitions/error.ts'
import { next, wait, type Effect } from '../engine/workflow.ts'
import { activity, labelOf } from './activity.ts'
import { untouchedCalls, type Requested } from './calls.ts'
import type { AgentStep, Frame, Next } from './frame.ts'
import { Judge, type Verdict } from './judge.ts'
import { consume, mailFor } from './mail.ts'
import { Results } from './results.ts'
import type { AgentState } from './state.ts'

const LARGEST_BATCH = 32

export const authorize: AgentStep = {
  reach(_, { catalog }) {
    try {
      return catalog.settings().hooks.PreToolUse.length > 0 ? 'repeatable' : 'store'
    } catch (error) {
      // The step will meet the same error, and wait.
      if (error instanceof DefinitionError) return 'store'
      throw error
    }
  },

  async run(frame) {
    const { state } = frame
    const [call, ...following] = untouchedCalls(frame)
    if (!call) return next('join', state)
    const judge = await Judge.of(frame)
    if (state.joining && !judge.waits(call)) return next('join', state)

    const verdict = await (state.asked ? judge.review(call, state.asked) : judge.decide(call))
    if (verdict.kind === 'ask') return consultPerson(frame, call, verdict)
    if (verdict.kind === 'refuse') {
      // A person's answer to this call must not be taken for their answer to the next one.
      const moot = state.asked ? await mailFor(frame.context, 'response') : []
      return refuse(frame, call, verdict.text, moot.map(consume))
    }

    const batch = [{ call, verdict }]
    for (const other of verdict.together ? following.slice(0, LARGEST_BATCH - 1) : []) {
      const alongside = judge.alongside(other)
      if (!alongside) break
      batch.push({ call: other, verdict: alongside })
    }
    return admit(state, batch, [])
  },
}

type Granted = Exclude<Verdict, { kind: 'refuse' }>

function admit(
  state: AgentState,
  batch: { call: Requested; verdict: Granted }[],
  effects: Effect[],
): Next {
  const grants = batch.map(({ verdict }) => verdict.grant)
  const replay = batch[0]?.verdict.replay ?? 'repeat'
  for (const { call, verdict } of batch) effects.push(...verdict.effects, activity(call, 'running'))
  return next('execute', { ...state, asked: undefined, batch: { grants, replay } }, { effects })
}

/** An approval is a wait like any other, and what it approves is the grant stored with it. */
async function consultPerson(
  frame: Frame,
  call: Requested,
  verdict: Verdict & { kind: 'ask' },
): Promise<Next> {
  const { state, context } = frame
  const mail = await mailFor(context, 'response', 'interjection')
  const response = mail.find((signal) => signal.name === 'response')
  if (response && state.asked) {
    const { approve, message } = response.payload
    const effects = [consume(response)]
    if (!approve) {
      const text = `The user denied this call${message ? `, and said: ${message}` : '.'}`
      return refuse(frame, call, text, effects, message)
    }
    const grant = { ...verdict.grant, approved: true }
    if (message) effects.push(append('user', { text: message }))
    return admit(state, [{ call, verdict: { ...verdict, grant } }], effects)
  }
  if (mail.some(({ name }) => name === 'interjection')) {
    const text = 'Not run. It needed approval, and the user sent the message below instead.'
    return refuse(frame, call, text, [])
  }

  const { grant, args, reason, suggestions } = verdict
  const terms = {
    id: `${context.run.id}-${call.id}`,
    reason: 'approval',
    person: true,
    signals: ['response', 'interjection'],
    detail: {
      tool: call.name,
      arguments: args,
      label: labelOf({ ...call, args }),
      reason,
      suggestions,
    },
  }
  const effects = [...verdict.effects, activity(call, 'waiting', reason)]
  return wait('authorize', { ...state, asked: grant }, terms, {
    effects,
    detail: { tool: call.name, reason },
  })
}

function refuse(
  frame: Frame,
  call: Requested,
  text: string,
  effects: Effect[],
  said?: string,
): Next {
  const results = new Results(frame)
  results.refuse(call, text, { said })
  return next(
    'authorize',
    { ...frame.state, asked: undefined },
    { effects: [...effects, ...results.effects], failed: true, detail: { refused: labelOf(call) } },
  )
}
