// A command is reattached, and a keyed write is recognised, by what it left in its node's spool.
// On another node that spool is empty, and the call would simply run again. So a call that is
// displaced counts as `once`: the model is told that its outcome is unknown.
import { stepOf, type Step, type Workflow } from '../engine/workflow.ts'
import type { AgentState } from '../steps/state.ts'

export function acrossNodes(workflow: Workflow<AgentState>): Workflow<AgentState> {
  const step = stepOf(workflow, 'execute') as Step<AgentState>
  const execute: Step<AgentState> = {
    reach: (state) => step.reach(state),
    run(state, context) {
      const { batch } = state
      const lost = context.displaced && batch && step.reach(state) !== 'repeatable'
      return step.run(lost ? { ...state, batch: { ...batch, replay: 'once' } } : state, context)
    },
  }
  return { ...workflow, steps: { ...workflow.steps, execute } }
}
