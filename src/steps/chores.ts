// Work that follows a run without holding it up: a title for a chat, and tidying a full memory.
// Each is a small run of its own, in a session of its own.
import { oneLine } from '../context/excerpt.ts'
import type { Outcome } from '../engine/records.ts'
import type { Effect } from '../engine/workflow.ts'
import { backgroundRun } from './background.ts'
import { CHORE_WORKFLOW, type Chore } from './chore-workflow.ts'
import type { Frame } from './frame.ts'
import { lacksModel } from './window.ts'

export async function choresAfter(frame: Frame, outcome: Outcome): Promise<Effect[]> {
  const { context, mode, session, transcript } = frame
  const effects: Effect[] = []

  const first =
    transcript.opening?.words.find(({ skill }) => !skill) ??
    transcript.parts.find((part) => part.kind === 'user')
  const untitled = mode === 'chat' && session.title === undefined && first && !first.from
  if (untitled && outcome.status === 'completed' && !lacksModel(frame, 'title')) {
    const chore = {
      kind: 'title',
      sessionId: context.session.id,
      text: oneLine(first.text, 1500),
    } as const
    effects.push(...startChore(frame, `title-${context.session.id}`, chore))
  }

  if (lacksModel(frame, 'compact')) return effects
  return [...effects, ...(await tidyingOf(frame))]
}

/** A chore for each MEMORY.md of the agent that is past its cap. */
export async function tidyingOf(frame: Frame): Promise<Effect[]> {
  const { services, agent } = frame
  const effects: Effect[] = []
  for (const scope of agent.memory.enabled ? (['agent', 'global'] as const) : []) {
    const shelf = { agent: agent.name, scope, maxLines: agent.memory.maxLines }
    // A memory that cannot be read is reported in the prompt, and is no reason to fail here.
    if (!(await services.memory.overflow(shelf).catch(() => undefined))) continue
    const sessionId = scope === 'global' ? 'memory' : `memory-${agent.name}`
    effects.push(...startChore(frame, sessionId, { kind: 'tidy', shelf }))
  }
  return effects
}

/** Chores of one session run one at a time. */
function startChore({ context, services }: Frame, sessionId: string, chore: Chore): Effect[] {
  const run = { workflow: CHORE_WORKFLOW, agent: chore.kind, sessionId, rootId: context.run.rootId }
  return backgroundRun(services, { ...run, step: 'call-model', state: { chore }, urgent: false })
}
