// What becomes of a reply without calls. Usually it is the answer.
import { append } from '../context/entries.ts'
import { unfenced } from '../context/fence.ts'
import { messageOf } from '../definitions/error.ts'
import { validator, type Validated } from '../definitions/validation.ts'
import { watchedBy } from '../engine/waits-for.ts'
import { next, type Report } from '../engine/workflow.ts'
import { closeWith, type Frame, type Next } from './frame.ts'
import { mailFor } from './mail.ts'
import { failure, type AgentState } from './state.ts'

const MOST_STRIKES = 3
/** About 2,000 tokens. */
export const CONDENSED_CHARS = 8000

export async function conclude(
  frame: Frame,
  state: AgentState,
  text: string,
  cutOff: boolean,
  report: Report,
): Promise<Next> {
  const { context } = frame
  if (cutOff) {
    const advice = 'Your reply was cut off. Give the whole of it again, more briefly.'
    return strike(state, 'no_answer', advice, report)
  }
  if (text.trim() === '') {
    const advice = 'Your reply was empty. Go on with the job, or give your answer.'
    return strike(state, 'no_answer', advice, report)
  }
  const output = await outputOf(frame, text)
  if (!output.ok) {
    const advice = `Your answer must be JSON that fits the schema, and nothing else: ${output.problem}`
    return strike(state, 'invalid_output', advice, report)
  }

  // In this order: a watch that fires between the two reads is then seen as its notice.
  const subscribed =
    (frame.mode === 'task' || frame.mode === 'subagent') &&
    ((await context.read((sql) => watchedBy(sql, context.run.id))).length > 0 ||
      (await mailFor(context, 'notice')).length > 0)
  if (subscribed) return next('join', { ...state, strikes: undefined, answered: true }, report)
  return answer(state, text, report)
}

export function answer(state: AgentState, text: string, report?: Report): Next {
  if (state.condense && text.length > CONDENSED_CHARS) return next('condense', state, report)
  return closeWith({ status: 'completed' }, state, report)
}

/** Tells the model what was wrong and lets it try again, a few times. */
export function strike(state: AgentState, code: string, advice: string, report: Report): Next {
  const strikes = (state.strikes ?? 0) + 1
  if (strikes >= MOST_STRIKES) {
    const message = `The model gave ${strikes} unusable replies in a row. The last was told: ${advice}`
    return closeWith(failure(code, message), state, { ...report, failed: true })
  }
  const effects = [...(report.effects ?? []), append('note', { text: advice })]
  return next('assemble', { ...state, strikes }, { ...report, effects, failed: true })
}

/** The run's output for this answer: the text itself, or with an `outputSchema`, its JSON. */
export async function outputOf(
  { state, context }: Frame,
  text: string,
): Promise<Validated<unknown>> {
  if (state.outputSchema === undefined) return { ok: true, value: text }
  const check = validator((await context.document(state.outputSchema)) as object)
  try {
    return check(JSON.parse(unfenced(text)))
  } catch (error) {
    return { ok: false, problem: messageOf(error) }
  }
}
