// The process's fixed chores. A daemon's slots are no such thing: the engine's timers fire those.
import { rescanDaemons } from './daemons.ts'
import { applyRetention } from './retention/retention.ts'
import type { Runtime } from './runtime.ts'
import { sweepSpool } from './spool.ts'

/** By cron expression, in UTC. Each also runs once at the start. */
const CHORES: [string, (runtime: Runtime) => Promise<void>][] = [
  ['*/10 * * * * *', rescanDaemons],
  ['17 * * * *', ({ services, engine }) => sweepSpool(services, engine.db)],
  ['43 * * * *', applyRetention],
]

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
