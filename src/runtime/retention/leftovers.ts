// What outlives the sessions that it belonged to: meters, attachments, and half-written archives.
import { cp, readdir, rename, rm, stat } from 'node:fs/promises'
import { join } from 'node:path'
import { makeFolder } from '../../definitions/durable.ts'
import type { Sql } from '../../engine/db.ts'
import { readRun, readSession } from '../../engine/records.ts'
import type { Heritage } from '../../steps/state.ts'
import { ifMissing } from '../../tools/files/paths.ts'
import type { Runtime } from '../runtime.ts'
import { archiveOf, PARTIAL } from './archive.ts'
import type { Needs } from './needs.ts'
import { scan } from './scan.ts'

export const DAY_MS = 86_400_000
/** By then a day is over in every time zone. */
const METER_DAYS = 3

export async function dropMeters({ engine }: Runtime, needs: () => Promise<Needs>): Promise<void> {
  const { db, clock } = engine
  const select = 'SELECT DISTINCT name FROM meters WHERE 1 = 1'
  const pages = scan<{ name: string }>(db, { select, parameters: [], key: 'name', after: '' })
  for await (const rows of pages) {
    for (const { name } of rows) {
      const meter = name.replace(/ \w+$/, '')
      const stale = await db.read((sql) => isStale(sql, meter, clock.now()))
      if (!stale || (await needs()).has(meter)) continue
      await db.write((sql) => sql.run('DELETE FROM meters WHERE name = ?', [name]), { sync: false })
    }
  }
}

/** A meter counts for a run, for a day of the instance, or for a day of one daemon. */
async function isStale(sql: Sql, meter: string, now: number): Promise<boolean> {
  if (meter.startsWith('run_')) return !(await readRun(sql, meter))
  const [, day, date = ''] = /^day-(\d+)$| on ([\d-]{10})$/.exec(meter) ?? []
  return (day ? Number(day) * DAY_MS : Date.parse(date)) < now - METER_DAYS * DAY_MS
}

/** Attachments follow their session, once no stored run may read them: a fork reads its source's. */
export async function archiveAttachments(runtime: Runtime): Promise<void> {
  const { engine, services } = runtime
  const { db } = engine
  const orphans = new Set<string>()
  for (const id of await services.depot.list('attachments')) {
    if (await db.read((sql) => readSession(sql, id))) continue
    // A request saves its files before it opens its session.
    if (await isAbandoned(services.attachmentsOf(id))) orphans.add(id)
  }
  if (orphans.size === 0) return

  const select = 'SELECT id, state FROM runs WHERE 1 = 1'
  const pages = scan<{ state: string }>(db, { select, parameters: [], key: 'id', after: '' })
  for await (const rows of pages) {
    for (const { state } of rows) {
      const { sessions = [] } = (JSON.parse(state) ?? {}) as Partial<Heritage>
      for (const id of sessions) orphans.delete(id)
    }
    if (orphans.size === 0) return
  }
  // No power cut may bring back a session whose files have gone.
  await db.write(async () => {}, { sync: true })
  const folder = join(archiveOf(runtime), 'attachments')
  await makeFolder(folder, 0o700)
  for (const id of orphans) await move(services.attachmentsOf(id), join(folder, id))
}

export async function dropPartials(runtime: Runtime): Promise<void> {
  const folder = archiveOf(runtime)
  for (const name of (await namesIn(folder)).filter((it) => it.endsWith(PARTIAL))) {
    const path = join(folder, name)
    if (await isAbandoned(path)) await rm(path, { force: true })
  }
}

function namesIn(folder: string): Promise<string[]> {
  return readdir(folder).catch(() => [])
}

/** By the system's clock, which is the one that stamps files. */
async function isAbandoned(path: string): Promise<boolean> {
  const stats = await stat(path).catch(() => undefined)
  return stats !== undefined && stats.mtimeMs < Date.now() - DAY_MS
}

/** The archive may be on another disk, or have the folder already. Another node may have been first. */
async function move(from: string, to: string): Promise<void> {
  try {
    await rename(from, to)
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === 'ENOENT') return
    await cp(from, to, { recursive: true })
      .then(() => rm(from, { recursive: true, force: true }))
      .catch(ifMissing)
  }
}
