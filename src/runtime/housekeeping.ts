// The process's fixed chores. A daemon's slots are no such thing: the engine's timers fire those.
import { readRun } from '../engine/records.ts'
import { rescanDaemons } from './daemons.ts'
import { applyRetention } from './retention/retention.ts'
import type { Runtime } from './runtime.ts'
import { sweepSpool } from './spool.ts'

/** By cron expression, in UTC. Each also runs once at the start. */
const CHORES: [string, (runtime: Runtime) => Promise<void>][] = [
  ['*/10 * * * * *', rescanDaemons],
  ['*/10 * * * * *', endStrayHosts],
  ['17 * * * * *', ({ services, engine }) => sweepSpool(services, engine.db)],
  ['43 * * * *', applyRetention],
]

/** A provider waits here while its run is parked, and that run may go on and end on another node. */
async function endStrayHosts({ services: { hosts }, engine }: Runtime): Promise<void> {
  for (const runId of hosts.runIds()) {
    const run = await engine.db.read((sql) => readRun(sql, runId))
    if (!run || run.outcome) await hosts.end(runId)
  }
}

/** Returns the function that stops them, and waits for any under way. */
export async function startHousekeeping(runtime: Runtime): Promise<() => Promise<void>> {
  const { schedule } = await import('node-cron')
  const underway = new Map<unknown, Promise<void>>()
  const tasks = CHORES.map(([expression, chore]) => {
    const perform = () => {
      if (underway.has(chore)) return
      const done = chore(runtime).catch(runtime.engine.report)
      underway.set(
        chore,
        done.finally(() => underway.delete(chore)),
      )
    }
    perform()
    return schedule(expression, perform, { timezone: 'UTC', suppressMissedWarning: true })
  })
  return async () => {
    for (const task of tasks) await task.destroy()
    await Promise.all(underway.values())
  }
}
