// A run is settled when it has ended, or when it or a run that it waits for needs a person.
// A wait for other runs names them in `detail.runIds`.
import type { Sql } from './db.ts'
import { isQueued } from './lifecycle.ts'
import { readRun, readSession, type Run } from './records.ts'

export interface Holdup {
  /** The run that needs a person, if any does. */
  blocker?: Run
  /** The runs that were looked at: nothing else can change the answer. */
  runIds: string[]
}

export async function holdupOf(sql: Sql, run: Run): Promise<Holdup> {
  const runs = new Map([[run.id, run]])
  for (const each of runs.values()) {
    if (each.waiting?.person) return { blocker: each, runIds: [...runs.keys()] }
    for (const id of await awaitedBy(sql, each)) {
      const awaited = runs.has(id) ? undefined : await readRun(sql, id)
      if (awaited) runs.set(id, awaited)
    }
  }
  return { runIds: [...runs.keys()] }
}

async function awaitedBy(sql: Sql, run: Run): Promise<string[]> {
  if (run.waiting) return (run.waiting.detail.runIds as string[] | undefined) ?? []
  const ahead = isQueued(run) ? (await readSession(sql, run.sessionId))?.activeRunId : null
  return ahead ? [ahead] : []
}
