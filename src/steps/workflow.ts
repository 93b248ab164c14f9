// The agent workflow.
//
//   assemble → call-model → authorize → execute → post-hook → (authorize | join) → mask → assemble
//                   └→ condense → close             mask → extract-memory → compact → assemble
//
// A daemon's tick begins with `precheck`. A hosted agent's provider does the iterating:
//
//   assemble → connect → prompt → (permit → prompt)* → close
import { DefinitionError } from '../definitions/error.ts'
import { wait, type Step, type Workflow } from '../engine/workflow.ts'
import { assemble } from './assemble.ts'
import { authorize } from './authorize.ts'
import { callModel } from './call-model.ts'
import { close } from './close.ts'
import { compact } from './compact.ts'
import { condense } from './condense.ts'
import { precheck } from './daemon/precheck.ts'
import { execute } from './execute.ts'
import { extractMemory } from './extract-memory.ts'
import { frameOf, type AgentStep } from './frame.ts'
import { connect } from './hosted/connect.ts'
import { permit } from './hosted/permit.ts'
import { prompt } from './hosted/prompt.ts'
import { join } from './join.ts'
import { mask } from './mask.ts'
import { postHook } from './post-hook.ts'
import type { Services } from './services.ts'
import type { AgentState } from './state.ts'

const REREAD_DEFINITIONS_MS = 30_000

export function agentWorkflow(services: Services): Workflow<AgentState> {
  /** Rules and keys are read live. While they cannot be read, the run goes no further. */
  const bind = (name: string, step: AgentStep): Step<AgentState> => ({
    reach: (state) => step.reach(state, services),
    async run(state, context) {
      try {
        return await step.run(await frameOf(state, context, services))
      } catch (error) {
        if (!(error instanceof DefinitionError)) throw error
        const detail = { error: error.message }
        const until = context.clock.now() + REREAD_DEFINITIONS_MS
        const terms = { reason: 'retries_exhausted', person: true, until, detail }
        return wait(name, state, terms, { detail, failed: true })
      }
    },
  })

  const steps = {
    precheck,
    assemble,
    'call-model': callModel,
    authorize,
    execute,
    'post-hook': postHook,
    join,
    mask,
    'extract-memory': extractMemory,
    compact,
    condense,
    connect,
    prompt,
    permit,
  }
  const bound = Object.entries(steps).map(([name, step]) => [name, bind(name, step)] as const)
  return {
    steps: { ...Object.fromEntries(bound), close: bind('close', close) },
    closing: (state, ending) => ({ ...state, ending }),
  }
}
