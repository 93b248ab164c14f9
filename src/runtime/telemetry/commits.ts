// What metrics and traces are made of: the steps and endings that this process has committed.
import { LRUCache } from 'lru-cache'
import type { Engine } from '../../engine/engine.ts'
import type { Outcome, Run, StepRecord } from '../../engine/records.ts'
import { AGENT_WORKFLOW } from '../../steps/launch.ts'
import type { TokenUsage } from '../../steps/state.ts'

/** What a step that called a model leaves in its detail. A call that failed has no usage. */
export interface ModelCall {
  model?: string
  usage?: TokenUsage
}

export interface Observer {
  step(run: Run, step: StepRecord): void
  end(run: Run, outcome: Outcome): void
}

export function observe({ changes }: Engine, observer: Observer): void {
  // A change may be announced more than once.
  const ended = new LRUCache<string, true>({ max: 1000 })
  changes.on('steps', (run, steps) => {
    if (run.workflow === AGENT_WORKFLOW) for (const step of steps) observer.step(run, step)
  })
  changes.on('run', (run) => {
    if (run.workflow !== AGENT_WORKFLOW || !run.outcome || ended.has(run.id)) return
    ended.set(run.id, true)
    observer.end(run, run.outcome)
  })
}
