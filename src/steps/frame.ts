// What each step of an agent's run starts from.
import { Transcript } from '../context/transcript.ts'
import { modeOf, type Agent, type Mode, type ModeSettings } from '../definitions/agent.ts'
import type { Journal } from '../engine/journal.ts'
import {
  next,
  type Reach,
  type Report,
  type StepContext,
  type StepResult,
} from '../engine/workflow.ts'
import type { Services } from './services.ts'
import type { AgentState, Ending, SessionData } from './state.ts'

export interface Frame {
  state: AgentState
  context: StepContext
  services: Services
  agent: Agent
  mode: Mode
  /** The agent's settings for this mode. */
  offer: ModeSettings
  session: SessionData
  transcript: Transcript
}

export type Next = StepResult<AgentState>

export interface AgentStep {
  reach(state: AgentState, services: Services): Reach
  run(frame: Frame): Promise<Next>
}

const transcripts = new WeakMap<Journal, Transcript>()

export async function frameOf(
  state: AgentState,
  context: StepContext,
  services: Services,
): Promise<Frame> {
  const { journal, run } = context
  const transcript = await (transcripts.get(journal)?.catchUp(journal) ?? Transcript.load(journal))
  transcripts.set(journal, transcript)
  const agent = (await context.document(state.definition)) as Agent
  const mode = run.mode as Mode
  const session = context.session.data as SessionData
  return { state, context, services, agent, mode, offer: modeOf(agent, mode), session, transcript }
}

export function closeWith(ending: Ending, state: AgentState, report?: Report): Next {
  return next('close', { ...state, ending }, report)
}
