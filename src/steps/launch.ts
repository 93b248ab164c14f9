// The effects that create a run. A request and a tool call both use them, so there is one way in.
import { modeOf, type Agent, type Mode } from '../definitions/agent.ts'
import type { Budget } from '../definitions/budget.ts'
import { toDocument } from '../engine/documents.ts'
import type { OutwardEffect } from '../engine/effects.ts'
import type { Run } from '../engine/records.ts'
import { redactorOf } from './hosted/program.ts'
import { send, type Input } from './mail.ts'
import type { Services } from './services.ts'
import type { AgentState, Heritage, SessionData } from './state.ts'

export const AGENT_WORKFLOW = 'agent'

export interface Launch {
  agent: Agent
  mode: Mode
  /** `data` is used only if the session is new. */
  session: { id: string; data: SessionData }
  message?: Omit<Input, 'hops'>
  /** As shown in the run, if not the message's whole text. */
  input?: string
  parent?: Pick<Run, 'id' | 'rootId'>
  /** The tree that it belongs to, if it has no parent and is not to be a root. */
  rootId?: string
  heritage?: Heritage
  /** Invites the session's active run to take the message in. */
  nudge?: { runId: string; name: 'nudge' | 'interjection' }
  priority?: number
  tags?: string[]
  maxIterations?: number
  maxDurationSeconds?: number
  budget?: Budget
  outputSchema?: object
  condense?: boolean
  /** Where it begins, if not at `assemble`, and with what more in its state. */
  step?: 'precheck' | 'mask'
  state?: Partial<AgentState>
}

export const NO_HERITAGE: Heritage = {
  causes: [],
  lineage: [],
  sessions: [],
  budgets: [],
  depth: 0,
  hops: 0,
}

export function launch(services: Services, spec: Launch): { id: string; effects: OutwardEffect[] } {
  const { agent, mode, session, message, parent, nudge, heritage = NO_HERITAGE } = spec
  const offer = modeOf(agent, mode)
  const id = services.ids('run')
  const secrets = services.secrets()
  const definition = toDocument(
    agent,
    agent.provider ? redactorOf(services, agent.provider) : (json) => secrets.redact(json),
  )
  const schema = spec.outputSchema && toDocument(spec.outputSchema)
  const budget = { ...offer.budget, ...spec.budget }

  const state: AgentState = {
    ...combine(heritage, {
      ...NO_HERITAGE,
      lineage: [{ definition: definition.hash, mode }],
      sessions: [session.id],
      budgets: Object.keys(budget).length > 0 ? [{ meter: id, ...budget }] : [],
    }),
    definition: definition.hash,
    maxIterations: spec.maxIterations ?? offer.maxIterations,
    maxDurationSeconds: spec.maxDurationSeconds ?? offer.maxDurationSeconds,
    outputSchema: schema?.hash,
    condense: spec.condense,
    iterations: 0,
    usage: { input: 0, output: 0, cache: 0, cost: null },
    ...spec.state,
  }
  const labels = { agent: agent.name, mode }
  const run = {
    ...labels,
    id,
    sessionId: session.id,
    parentId: parent?.id ?? null,
    rootId: parent?.rootId ?? spec.rootId ?? id,
    workflow: AGENT_WORKFLOW,
    priority: spec.priority ?? 0,
    urgent: isAwaited(state),
    step: spec.step ?? 'assemble',
    state,
    input: secrets.redact(spec.input ?? message?.text ?? ''),
    tags: spec.tags ?? [],
  }

  const effects: OutwardEffect[] = [
    { kind: 'store', document: definition, sessionId: session.id },
    { kind: 'hold', sessionId: session.id, hashes: heritage.lineage.map((it) => it.definition) },
    { kind: 'open', session: { ...labels, ...session } },
    { kind: 'start', run },
  ]
  if (message) {
    const input = { ...message, text: secrets.redact(message.text), hops: heritage.hops }
    effects.push(send({ sessionId: session.id, runId: id }, 'input', input))
  }
  if (schema) effects.push({ kind: 'store', document: schema, sessionId: session.id })
  if (nudge) {
    effects.push(send({ sessionId: session.id, runId: nudge.runId }, nudge.name, { runId: id }))
  }
  return { id, effects }
}

/** A person sits waiting for their chat turn and a tick has its slot, and so it is for their sub-agents. */
function isAwaited({ lineage, hops }: Heritage): boolean {
  return hops === 0 && lineage.every(({ mode }) => mode !== 'task')
}

/** What a run takes over from an earlier one of its session, when it carries a message to it. */
export async function sequelTo(run: Run, store: { document(hash: string): Promise<unknown> }) {
  const state = run.state as AgentState
  const { definition, maxIterations, maxDurationSeconds, outputSchema } = state
  return {
    agent: (await store.document(definition)) as Agent,
    mode: run.mode as Mode,
    heritage: state,
    priority: run.priority,
    maxIterations,
    maxDurationSeconds,
    outputSchema:
      outputSchema === undefined ? undefined : ((await store.document(outputSchema)) as object),
  }
}

/** Bound by all that binds either. */
export function combine(a: Heritage, b: Heritage): Heritage {
  const union = <T>(first: T[], second: T[]) => [
    ...new Map([...first, ...second].map((item) => [JSON.stringify(item), item])).values(),
  ]
  return {
    lineage: union(a.lineage, b.lineage),
    sessions: union(a.sessions, b.sessions),
    budgets: union(a.budgets, b.budgets),
    causes: union(a.causes, b.causes),
    depth: Math.max(a.depth, b.depth),
    hops: Math.max(a.hops, b.hops),
  }
}
