// Starting a tick, by its schedule, an event or a request.
import type { Agent } from '../../definitions/agent.ts'
import { zoneOf, type DaemonSettings } from '../../definitions/daemon.ts'
import type { Sql } from '../../engine/db.ts'
import type { OutwardEffect } from '../../engine/effects.ts'
import { launch, NO_HERITAGE } from '../launch.ts'
import type { Services } from '../services.ts'
import { tickSessionOf } from './daemon.ts'

/** Ticks that may wait behind the active one. Slots are all alike, so few of them are worth keeping. */
const MOST_QUEUED = { slot: 10, request: 100, event: 100 }

export interface Occasion {
  /** Also the tick's tag. */
  kind: keyof typeof MOST_QUEUED
  /** What the tick is told of it. */
  text: string
  /** The daemons that led to it. */
  causes?: string[]
}

export interface TickTerms {
  agent: Agent
  daemon: DaemonSettings
  ahead: Ahead[]
  now: number
}

/** An unfinished run of a daemon's session. A message to a tick has no kind. */
export interface Ahead {
  id: string
  kind: Occasion['kind'] | null
}

export function ticksAhead(sql: Sql, name: string): Promise<Ahead[]> {
  return sql.all<Ahead>(
    `SELECT id, (SELECT MIN(tag) FROM tags WHERE run_id = id) AS kind FROM runs
     WHERE session_id = ? AND ended_at IS NULL ORDER BY id`,
    [tickSessionOf(name)],
  )
}

/**
 * Nothing, if the ticks ahead leave no room. The next slot is as good as this one, but an event
 * happens once: so its tick is never skipped, and neither restarts nor is restarted.
 */
export function startTick(
  services: Services,
  { agent, daemon, ahead, now }: TickTerms,
  { kind, text, causes = [] }: Occasion,
): { id: string; effects: OutwardEffect[]; replaced: Ahead[] } | undefined {
  const restarts = daemon.conflict === 'restart' && kind !== 'event'
  const replaced = restarts ? ahead.filter((tick) => tick.kind !== 'event') : []
  const room = kind === 'slot' && daemon.conflict === 'skip' ? 0 : MOST_QUEUED[kind]
  if (ahead.length - replaced.length > room) return undefined

  const day = new Date(now).toLocaleDateString('sv', { timeZone: zoneOf(daemon) })
  const meter = `${tickSessionOf(agent.name)} on ${day}`
  const session = tickSessionOf(agent.name)
  const { id, effects } = launch(services, {
    agent,
    mode: 'daemon',
    session: { id: session, data: { workspace: services.catalog.project.root, allow: [] } },
    rootId: session,
    message: { text },
    tags: [kind],
    step: 'precheck',
    state: { tick: { scheduled: kind === 'slot' } },
    heritage: {
      ...NO_HERITAGE,
      budgets: [{ ...daemon.dailyBudget, meter }],
      causes: [...causes, agent.name],
    },
  })
  const cancels = replaced.map(({ id: runId }) => ({ kind: 'cancel', runId }) as const)
  return { id, effects: [...cancels, ...effects], replaced }
}
