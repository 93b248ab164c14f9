// Runs the hooks that follow a call. Its result is already stored, so a crash here loses nothing
// and repeats only the hooks.
import { append } from '../context/entries.ts'
import { next, type Effect } from '../engine/workflow.ts'
import { argumentsOf, grantedCall, untouchedCalls } from './calls.ts'
import type { AgentStep } from './frame.ts'
import { hooksOf } from './rules.ts'

export const postHook: AgentStep = {
  reach: () => 'repeatable',
  async run(frame) {
    const { state, context, services, transcript } = frame
    const hooks = hooksOf(frame)
    const effects: Effect[] = []
    for (const grant of state.batch?.grants ?? []) {
      const call = await grantedCall(frame, grant)
      const args = argumentsOf(call)
      const result = transcript.current?.results[call.index]?.text ?? ''
      const note = await hooks.after({ id: call.id, tool: call.name, args }, result, context.signal)
      if (!note) continue
      effects.push(
        append('annotation', { index: call.index, text: services.secrets().redact(note) }),
      )
    }
    const following = untouchedCalls(frame).length > 0 ? 'authorize' : 'join'
    return next(following, { ...state, batch: undefined }, { effects })
  },
}
