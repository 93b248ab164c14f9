// A daemon is three kinds of run, and no table.
//
// - Its *schedule* waits for the next slot or signal, starts ticks, and judges how they ended.
// - Its *ticks* are ordinary runs of its agent. They share one session, whose queue orders them.
// - A *delivery* carries one alert along one route. Each route has a session, which keeps the order.
import { hash } from 'node:crypto'
import type { Agent } from '../../definitions/agent.ts'
import type { Catalog } from '../../definitions/catalog.ts'
import { daemonProblem, type DaemonSettings } from '../../definitions/daemon.ts'
import { DefinitionError } from '../../definitions/error.ts'
import type { Sql } from '../../engine/db.ts'
import { readRun, readSession } from '../../engine/records.ts'
import type { Incident } from './incident.ts'

/** The tree of every schedule and delivery. A command that hosts the API leaves it alone. */
export const DAEMONS_ROOT = 'daemons'

export const scheduleSessionOf = (name: string) => `schedule-${name}`
/** Also the root of the ticks' tree. */
export const tickSessionOf = (name: string) => `daemon-${name}`

export interface LastTick {
  runId: string | null
  at: number
  verdict: 'ok' | 'alert' | 'skipped' | 'failed' | 'cancelled'
  text: string
}

export interface ScheduleState {
  name: string
  /** A document: the agent as it last loaded. It keeps the schedule while the agent is broken. */
  definition?: string
  /** The `plan` that `nextAt` and `topics` were worked out for. */
  plan?: string
  nextAt: number | null
  topics: string[]
  incident?: Incident
  lastTick?: LastTick
  /** The tick that is waiting for a person, and since when. */
  blocked?: { runId: string; since: number }
  /** Ticks in a row that a restart has cut short. */
  restarts?: number
  /** The latest runs that triggered a tick by running out of retries, which they do again and again. */
  exhausted: string[]
}

/** What `start` and `stop` left in the schedule's session. */
export interface ScheduleData {
  wanted?: boolean
}

export type Standing =
  | { status: 'running' | 'stopped'; agent: Agent; daemon: DaemonSettings }
  /** With an agent, the mistake is in its daemon settings. Without one, it does not load at all. */
  | { status: 'error'; error: string; agent?: Agent; daemon?: DaemonSettings }
  | { status: 'absent' }

export function standingOf(catalog: Catalog, name: string, { wanted }: ScheduleData): Standing {
  try {
    const agent = catalog.agent(name)
    const { daemon } = agent
    if (!daemon) return { status: 'absent' }
    if (!(wanted ?? agent.source === 'project')) return { status: 'stopped', agent, daemon }
    const problem = daemonProblem(daemon)
    if (problem)
      return { status: 'error', error: `${agent.folder}/agent.json: ${problem}`, agent, daemon }
    return { status: 'running', agent, daemon }
  } catch (error) {
    if (!(error instanceof DefinitionError)) throw error
    return error.code === 'agent_not_found'
      ? { status: 'absent' }
      : { status: 'error', error: error.message }
  }
}

/** Differs whenever the schedule has to be worked out again. */
export function planOf(standing: Standing): string {
  if (standing.status !== 'running')
    return standing.status === 'error' ? standing.error.slice(0, 500) : standing.status
  const { cron, timezone, triggers } = standing.daemon
  return hash('sha256', JSON.stringify([cron, timezone, triggers]), 'base64url')
}

export async function readSchedule(sql: Sql, name: string) {
  const session = await readSession(sql, scheduleSessionOf(name))
  const run = session?.activeRunId ? await readRun(sql, session.activeRunId) : undefined
  return {
    data: (session?.data ?? {}) as ScheduleData,
    state: run?.state as ScheduleState | undefined,
  }
}
