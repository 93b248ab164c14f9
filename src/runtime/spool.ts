// A call's spool is the proof that it has run, so it goes only once its run's end is on disk.
import { readdir, rm } from 'node:fs/promises'
import type { Db } from '../engine/db.ts'
import { readRun } from '../engine/records.ts'
import type { Services } from '../steps/services.ts'

export function removeSpool(services: Services, runId: string): Promise<void> {
  return rm(services.spoolOf(runId), { recursive: true, force: true })
}

/** Removes what a process that died just after a run's end left behind. */
export async function sweepSpool(services: Services, db: Db): Promise<void> {
  for (const runId of await readdir(services.spoolOf('')).catch(() => [])) {
    const run = await db.read((sql) => readRun(sql, runId), { sync: true })
    if (!run || run.outcome) await removeSpool(services, runId)
  }
}
