// Starting a tick, by its schedule, an event or a request.
import type { Agent } from '../../definitions/agent.ts'
import { zoneOf, type DaemonSettings } from '../../definitions/daemon.ts'
import type { OutwardEffect } from '../../engine/effects.ts'
import type { Link } from '../../engine/waits-for.ts'
import { launch, NO_HERITAGE } from '../launch.ts'
import type { Services } from '../services.ts'
import { tickSessionOf } from './daemon.ts'

/** Ticks that may wait behind the active one. Slots are all alike, so few of them are worth keeping. */
const MOST_QUEUED = { slot: 10, event: 100 }

export interface Occasion {
  kind: 'slot' | 'event'
  /** What the tick is told of it. */
  text: string
  /** The daemons that led to it. */
  causes?: string[]
}

export interface TickTerms {
  agent: Agent
  daemon: DaemonSettings
  /** The unfinished runs of the daemon's session. */
  ahead: Link[]
  now: number
}

/**
 * Nothing, if the ticks ahead leave no room. `conflict: skip` is for slots, where the next is as
 * good as this one. An event happens once, so it is queued.
 */
export function startTick(
  services: Services,
  { agent, daemon, ahead, now }: TickTerms,
  { kind, text, causes = [] }: Occasion,
): { id: string; effects: OutwardEffect[] } | undefined {
  const restarts = daemon.conflict === 'restart'
  const room = kind === 'slot' && daemon.conflict === 'skip' ? 0 : MOST_QUEUED[kind]
  if (!restarts && ahead.length > room) return undefined

  const day = new Date(now).toLocaleDateString('sv', { timeZone: zoneOf(daemon) })
  const meter = `${tickSessionOf(agent.name)} on ${day}`
  const session = tickSessionOf(agent.name)
  const { id, effects } = launch(services, {
    agent,
    mode: 'daemon',
    session: { id: session, data: { workspace: services.catalog.project.root, allow: [] } },
    rootId: session,
    message: { text },
    step: 'precheck',
    state: { tick: { scheduled: kind === 'slot' } },
    heritage: {
      ...NO_HERITAGE,
      budgets: [{ ...daemon.dailyBudget, meter }],
      causes: [...causes, agent.name],
    },
  })
  const cancels = (restarts ? ahead : []).map(
    ({ id: runId }) => ({ kind: 'cancel', runId }) as const,
  )
  return { id, effects: [...cancels, ...effects] }
}
