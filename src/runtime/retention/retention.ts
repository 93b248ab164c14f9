// One pass of retention. It keeps no state, so one that is killed is simply begun again, and each
// deletion checks under its session's lock that it is still right, so two nodes may pass at once.
import { setImmediate } from 'node:timers/promises'
import { DefinitionError } from '../../definitions/error.ts'
import type { Settings } from '../../definitions/settings.ts'
import { SESSION_COLUMNS, toSession, type Session, type SessionRow } from '../../engine/records.ts'
import { BACKGROUND } from '../../steps/background.ts'
import { tickSessionOf } from '../../steps/daemon/daemon.ts'
import type { Runtime } from '../runtime.ts'
import { releaseUnnamed } from './documents.ts'
import { archiveAttachments, DAY_MS, dropMeters, dropPartials } from './leftovers.ts'
import { Needs } from './needs.ts'
import { retireSessions } from './retire.ts'
import { scan } from './scan.ts'
import { trimSession } from './trim.ts'

type Retention = Settings['retention']

export async function applyRetention(runtime: Runtime): Promise<void> {
  const { engine, listeners, log } = runtime
  const retention = retentionOf(runtime)
  if (!retention) return
  const now = engine.clock.now()
  const cutoffOf = ({ mode }: Session) => now - daysFor(mode, retention) * DAY_MS
  // Finding them means reading every unfinished run, so that waits until something may go.
  let found: Promise<Needs> | undefined
  const needs = () => (found ??= Needs.read(engine.db))
  const archived = { sessions: 0, runs: 0 }

  const pages = scan<SessionRow>(engine.db, {
    select: `SELECT ${SESSION_COLUMNS} FROM sessions WHERE created_at < ?`,
    parameters: [Math.floor(now - Math.min(...Object.values(retention)) * DAY_MS)],
    key: 'id',
    after: '',
  })
  for await (const rows of pages) {
    if (listeners.closed) return
    const sessions = rows.map(toSession)
    const old = sessions.filter(
      (it) => it.activeRunId === null && !isPermanent(it) && it.updatedAt < cutoffOf(it),
    )
    if (old.length > 0) archived.sessions += await retireSessions(runtime, await needs(), old)

    for (const session of sessions.filter((it) => isShared(it) && !old.includes(it))) {
      for (let count = 1; count > 0 && !listeners.closed; archived.runs += count) {
        count = await trimSession(runtime, await needs(), session.id, cutoffOf(session))
      }
      if (!listeners.closed) await releaseUnnamed(runtime, session.id)
    }
  }

  await dropMeters(runtime, needs)
  await archiveAttachments(runtime)
  await dropPartials(runtime)
  while (!listeners.closed && (await engine.db.shrink?.())) await setImmediate()
  if (archived.sessions + archived.runs > 0) log.info(archived, 'archived')
}

/** Settings that do not load are no reason to guess how long things are to be kept. */
function retentionOf({ services }: Runtime): Retention | undefined {
  try {
    return services.catalog.settings().retention
  } catch (error) {
    if (error instanceof DefinitionError) return undefined
    throw error
  }
}

function daysFor(mode: string, { sessionDays, taskDays, tickDays }: Retention): number {
  if (mode === 'task' || mode === 'subagent') return taskDays
  return mode === 'daemon' || mode === BACKGROUND ? tickDays : sessionDays
}

/** Its runs have nothing to do with each other, so each is kept for its own time. */
function isShared({ id, agent, mode }: Session): boolean {
  return mode === BACKGROUND || id === tickSessionOf(agent)
}

/** It stays even when idle: a daemon's latest tick, and a background session's data, still count. */
function isPermanent(session: Session): boolean {
  return isShared(session) && Object.keys(session.data).length > 0
}
