// Starting a run below this one, in a session of its own.
import type { Pending, ReturnMode } from '../context/entries.ts'
import { permits, type Agent, type Mode } from '../definitions/agent.ts'
import type { Effect } from '../engine/workflow.ts'
import type { Frame } from './frame.ts'
import { launch, type Launch } from './launch.ts'

const MAX_DEPTH = 8

export function assertReachable({ offer }: Frame, name: string): void {
  if (permits(offer.allowedAgents, offer.disallowedAgents, name)) return
  throw new Error(`You may not call on the agent "${name}".`)
}

export function reachableAgent(frame: Frame, name: string): Agent {
  assertReachable(frame, name)
  return frame.services.catalog.agent(name)
}

type Options = Pick<Launch, 'priority' | 'tags' | 'condense'> & { allow?: string[] }

export function startChild(frame: Frame, agent: Agent, mode: Mode, text: string, options: Options) {
  const { state, context, services, session } = frame
  const { allow = [], priority = context.run.priority, ...more } = options
  if (state.depth >= MAX_DEPTH) {
    throw new Error(
      `Agents may be nested ${MAX_DEPTH} deep, and you are at that depth. Do it yourself.`,
    )
  }
  return launch(services, {
    ...more,
    agent,
    mode,
    priority,
    session: { id: services.ids('ses'), data: { workspace: session.workspace, allow } },
    message: { text, from: frame.agent.name },
    parent: context.run,
    heritage: { ...state, depth: state.depth + 1 },
  })
}

export function spawn(
  frame: Frame,
  agent: Agent,
  instruction: string,
  returnMode: ReturnMode,
  allow?: string[],
): { pending: Pending; effects: Effect[] } {
  const options = { condense: returnMode === 'summary', allow }
  const { id, effects } = startChild(frame, agent, 'subagent', instruction, options)
  const pending = { kind: 'spawn', runId: id, agent: agent.name, returnMode } as const
  return { pending, effects: [...effects, untilEnded(frame, id)] }
}

export function untilEnded({ context: { run } }: Frame, watchedId: string): Effect {
  const to = { sessionId: run.sessionId, runId: run.id }
  return { kind: 'watch', watchedId, to, name: 'ended', reason: null }
}
