// Daemons as operators see them, and the rescan that keeps their schedules in step with their files.
import { modeOf } from '../definitions/agent.ts'
import { slotAfter, zoneOf } from '../definitions/daemon.ts'
import { DefinitionError } from '../definitions/error.ts'
import type { Sql } from '../engine/db.ts'
import { apply } from '../engine/effects.ts'
import { amend } from '../engine/lifecycle.ts'
import { signal } from '../engine/signals.ts'
import type { Transaction } from '../engine/transaction.ts'
import {
  DAEMONS_ROOT,
  planOf,
  readSchedule,
  scheduleSessionOf,
  standingOf,
  tickSessionOf,
} from '../steps/daemon/daemon.ts'
import { DELIVERY_WORKFLOW } from '../steps/daemon/delivery.ts'
import { textOf } from '../steps/daemon/incident.ts'
import { startSchedule } from '../steps/daemon/schedule.ts'
import { startTick, ticksAhead } from '../steps/daemon/tick.ts'
import { admit, type Idempotency } from './admit.ts'
import { runnable } from './create.ts'
import { RequestError } from './error.ts'
import { DEFAULT_LIMIT, pageOf } from './paging.ts'
import { inspect } from './runs.ts'
import type { Runtime } from './runtime.ts'
import { time, type DaemonView, type Page } from './views.ts'

/** The listing that each runtime's schedules were last brought in line with. */
const reconciled = new WeakMap<Runtime, object>()

/** Tells each schedule whose definition has changed. With nothing changed, it only looks at files. */
export async function rescanDaemons(runtime: Runtime): Promise<void> {
  const { catalog } = runtime.services
  const listed = listedAgents(runtime)
  if (!listed || reconciled.get(runtime) === listed) return
  const stale = await runtime.engine.db.read(async (sql) => {
    const names: string[] = []
    for (const name of await daemonNames(sql, runtime)) {
      const { data, state } = await readSchedule(sql, name)
      if (state?.plan !== planOf(standingOf(catalog, name, data))) names.push(name)
    }
    return names
  })
  await Promise.all(
    stale.map((name) => runtime.engine.write((tx) => reload(tx, runtime, name), { sync: false })),
  )
  reconciled.set(runtime, listed)
}

function listedAgents({ services }: Runtime) {
  try {
    return services.catalog.agents()
  } catch (error) {
    // The project is not trusted. Schedules that exist find that out at their next slot.
    if (error instanceof DefinitionError) return undefined
    throw error
  }
}

/** Those that are defined, and those that have a schedule from when they were. */
async function daemonNames(sql: Sql, runtime: Runtime): Promise<string[]> {
  const defined = (listedAgents(runtime) ?? []).filter((it) =>
    'agent' in it ? it.agent.daemon : runtime.services.catalog.mentionsDaemon(it.name),
  )
  const scheduled = await sql.all<{ name: string }>(
    `SELECT agent AS name FROM sessions WHERE id >= 'schedule-' AND id < 'schedule.'`,
  )
  return [...new Set([...defined, ...scheduled].map(({ name }) => name))].sort()
}

/** Has the daemon's schedule look at its definition, and starts one if there is none. */
async function reload(tx: Transaction, { services }: Runtime, name: string): Promise<void> {
  const sessionId = scheduleSessionOf(name)
  for (const effect of startSchedule(services, { name, nextAt: null, topics: [], exhausted: [] })) {
    // The session is opened first, so that two nodes agree by its lock on which starts the run.
    if (effect.kind === 'start' && (await tx.lockSession(sessionId))?.activeRunId) continue
    await apply(tx, effect, sessionId)
  }
  await signal(tx, { sessionId, runId: null }, 'reload', null)
}

export async function listDaemons(
  runtime: Runtime,
  query: { cursor?: string; limit?: number },
): Promise<Page<DaemonView>> {
  const { cursor = '', limit = DEFAULT_LIMIT } = query
  await rescanDaemons(runtime)
  return inspect(runtime, async (sql) => {
    const views: DaemonView[] = []
    for (const name of await daemonNames(sql, runtime)) {
      const view = name > cursor && views.length <= limit && (await viewOf(sql, runtime, name))
      if (view) views.push(view)
    }
    return pageOf(views, limit, ({ name }) => name)
  })
}

async function viewOf(
  sql: Sql,
  { services, engine }: Runtime,
  name: string,
): Promise<DaemonView | undefined> {
  const { data, state } = await readSchedule(sql, name)
  const standing = standingOf(services.catalog, name, data)
  if (standing.status === 'absent') return undefined
  const { status, daemon } = standing
  const { lastTick, incident } = state ?? {}
  const undelivered = await sql.get<{ count: number }>(
    `SELECT COUNT(*) AS count FROM runs WHERE root_id = ? AND ended_at IS NULL AND workflow = ? AND agent = ?`,
    [DAEMONS_ROOT, DELIVERY_WORKFLOW, name],
  )
  return {
    name,
    status,
    error: standing.status === 'error' ? standing.error : null,
    cron: daemon?.cron ?? null,
    timezone: daemon ? zoneOf(daemon) : null,
    nextTickAt:
      standing.status === 'running' ? time(slotAfter(standing.daemon, engine.clock.now())) : null,
    lastTick: lastTick ? { ...lastTick, at: time(lastTick.at) } : null,
    incident: incident ? { text: textOf(incident), since: time(incident.since) } : null,
    undelivered: undelivered?.count ?? 0,
  }
}

/** It lasts across restarts. A tick that is under way is left to end, and queued slots are dropped. */
export async function setDaemon(
  runtime: Runtime,
  name: string,
  wanted: boolean,
): Promise<DaemonView> {
  const known = await inspect(runtime, (sql) => viewOf(sql, runtime, name))
  // Throws whichever of the two is the reason.
  if (!known) modeOf(runtime.services.catalog.agent(name), 'daemon')
  const write = async (tx: Transaction) => {
    await reload(tx, runtime, name)
    await amend(tx, scheduleSessionOf(name), { wanted })
    const queued = wanted ? [] : (await ticksAhead(tx.sql, name)).slice(1)
    for (const { id: runId } of queued.filter(({ kind }) => kind === 'slot')) {
      await apply(tx, { kind: 'cancel', runId }, tickSessionOf(name))
    }
    const view = await viewOf(tx.sql, runtime, name)
    if (!view) throw new RequestError('not_found', `The daemon ${name} has just been removed.`)
    return view
  }
  return runtime.engine.write(write, { sync: true })
}

/** Starts a tick now, even of a daemon that is stopped. */
export function triggerDaemon(
  runtime: Runtime,
  name: string,
  payload: unknown,
  once?: Idempotency,
) {
  return admit(runtime, once, async () => {
    const agent = runnable(runtime, name, 'daemon')
    const standing = standingOf(runtime.services.catalog, name, { wanted: true })
    if (standing.status !== 'running') {
      throw new DefinitionError(
        'invalid_definition',
        'error' in standing ? standing.error : `${name} is no daemon.`,
      )
    }
    const json = JSON.stringify(payload ?? {})
    const text = json === '{}' ? 'A request, with no payload' : json

    return async (tx) => {
      // The schedule is what judges a tick, so there has to be one, and it has to be listening.
      await reload(tx, runtime, name)
      await tx.lockSession(tickSessionOf(name))
      const ahead = await ticksAhead(tx.sql, name)
      const terms = { agent, daemon: standing.daemon, ahead, now: tx.now }
      const tick = startTick(runtime.services, terms, { kind: 'request', text })
      if (!tick)
        throw new RequestError('session_busy', `${name} has ${ahead.length} ticks waiting already.`)
      for (const effect of tick.effects) await apply(tx, effect, tickSessionOf(name))
      return tick.id
    }
  })
}
