// A call's spool is the proof that it has run, so it goes only once its run's end is on disk.
//
// A run that has moved to another node may end while a command of it still runs on this one. The
// spool is the only way to that command, so it stays for as long as the command does.
import { existsSync } from 'node:fs'
import { readdir, rm } from 'node:fs/promises'
import type { Db } from '../engine/db.ts'
import { readRun } from '../engine/records.ts'
import type { Services } from '../steps/services.ts'
import { endFamily } from '../tools/bash/processes.ts'
import { shellsIn } from '../tools/bash/spool.ts'

export async function removeSpool(services: Services, runId: string): Promise<void> {
  const folder = services.spoolOf(runId)
  // Most runs have none, and a failed call costs more than a look.
  if (!existsSync(folder) || (await shellsIn(folder)).length > 0) return
  await rm(folder, { recursive: true, force: true })
}

/** Clears up after runs that ended on another node, or just before a process died. */
export async function sweepSpool(services: Services, db: Db): Promise<void> {
  for (const runId of await readdir(services.spoolOf('')).catch(() => [])) {
    const run = await db.read((sql) => readRun(sql, runId), { sync: true })
    if (run && !run.outcome) continue
    // Nobody has asked to stop the work of a run that completed.
    if (run?.outcome?.status !== 'completed') {
      await Promise.all((await shellsIn(services.spoolOf(runId))).map(endFamily))
    }
    await removeSpool(services, runId)
  }
}
