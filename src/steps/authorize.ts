// Decides the next call of the latest reply: it is refused, put to a person, or handed to `execute`.
import { append } from '../context/entries.ts'
import { DefinitionError } from '../definitions/error.ts'
import { next, wait, type Effect } from '../engine/workflow.ts'
import { activity, labelOf } from './activity.ts'
import { untouchedCalls, type Requested } from './calls.ts'
import type { AgentStep, Frame, Next } from './frame.ts'
import { Judge, type Verdict } from './judge.ts'
import { consume, mailFor, type Mail } from './mail.ts'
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

    const verdict = await (state.asked ? judge.review(state.asked) : judge.decide(call))
    if (verdict.kind === 'ask') return consultPerson(frame, verdict)
    if (verdict.kind === 'refuse') {
      // A person's answer to this call must not be taken for their answer to the next one.
      const [moot] = state.asked ? await mailFor(frame.context, 'response') : []
      return refuse(frame, call, verdict.text, moot)
    }

    const batch = [verdict]
    for (const other of verdict.together ? following.slice(0, LARGEST_BATCH - 1) : []) {
      const alongside = judge.alongside(other)
      if (!alongside) break
      batch.push(alongside)
    }
    return admit(state, batch, [])
  },
}

type Granted = Exclude<Verdict, { kind: 'refuse' }>

function admit(state: AgentState, batch: Granted[], effects: Effect[]): Next {
  const grants = batch.map(({ grant }) => grant)
  const replay = batch[0]?.replay ?? 'repeat'
  for (const verdict of batch) effects.push(...verdict.effects, activity(verdict.call, 'running'))
  return next('execute', { ...state, asked: undefined, batch: { grants, replay } }, { effects })
}

/** An approval is a wait like any other, and what it approves is the grant stored with it. */
async function consultPerson(frame: Frame, verdict: Verdict & { kind: 'ask' }): Promise<Next> {
  const { state, context } = frame
  const { call, grant, args, reason, suggestions } = verdict
  const mail = await mailFor(context, 'response', 'interjection')
  const response = mail.find((signal) => signal.name === 'response')
  if (response && state.asked) {
    const { approve, message } = response.payload
    if (!approve) return refuse(frame, call, 'The user denied this call.', response)
    const effects = [consume(response)]
    if (message) effects.push(append('user', { text: message }))
    return admit(state, [{ ...verdict, grant: { ...grant, approved: true } }], effects)
  }
  if (mail.some(({ name }) => name === 'interjection')) {
    const text = 'Not run. It needed approval, and the user sent the message below instead.'
    return refuse(frame, call, text)
  }

  const terms = {
    // Not the id of a question, which the same call may go on to ask.
    id: `${context.run.id}-${call.id}-approval`,
    reason: 'approval',
    person: true,
    signals: ['response', 'interjection'],
    detail: {
      tool: call.name,
      arguments: args,
      label: labelOf(call),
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

/** Uses up the person's `response`, and passes on what they said with it. */
function refuse(frame: Frame, call: Requested, why: string, response?: Mail<'response'>): Next {
  const said = response?.payload.message
  const results = new Results(frame)
  results.add(call, { text: said ? `${why} The user said: ${said}` : why, failed: true }, { said })
  const effects = response ? [consume(response), ...results.effects] : results.effects
  return next(
    'authorize',
    { ...frame.state, asked: undefined },
    { effects, failed: true, detail: { refused: labelOf(call) } },
  )
}
