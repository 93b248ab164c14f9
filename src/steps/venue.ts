// A place that sessions belong to, such as a channel. It is told of their turns through this, so that
// the steps need to know nothing of it.
import type { Outcome } from '../engine/records.ts'
import type { Effect, StepContext } from '../engine/workflow.ts'
import type { Tool } from '../tools/tool.ts'

/** `context.session.data.venue` says where the turn takes place. */
export interface Venue {
  /** Standing context. Keep it stable: a change rebuilds the prompt, or is sent to a hosted agent. */
  brief(context: StepContext, hosted: boolean): Promise<string>
  /** For an agent that we run ourselves. */
  tools(context: StepContext): Tool[]
  /** What a hosted agent has to know for this turn alone. It is asked again after a restart. */
  header(context: StepContext): Promise<string>
  /** Committed with the run's end. `shared` says that another run's answer is this one's too. */
  afterTurn(context: StepContext, outcome: Outcome, shared: boolean): Promise<Effect[]>
}

export function venueOf(frame: { services: { venue?: Venue }; session: { venue?: object } }) {
  return frame.session.venue && frame.services.venue
}
