import { holdupOf } from '../engine/holdup.ts'
// For a process that serves one command: it stays until the trees that it has touched are settled.
import { readRun } from '../engine/records.ts'
import { DAEMONS_ROOT } from '../steps/daemon/daemon.ts'
import { topic } from './listeners.ts'
import type { Runtime } from './runtime.ts'

/** Begins to note the trees, and returns the function that waits for them. */
export function trackTrees({ engine, listeners }: Runtime): (onBusy: () => void) => Promise<void> {
  const trees = new Set<string>()
  engine.changes.on('run', ({ rootId }) => rootId !== DAEMONS_ROOT && trees.add(rootId))

  /** The runs that an unsettled one depends on, or none if all is settled. */
  const unsettled = () =>
    engine.db.read(async (sql) => {
      for (const rootId of trees) {
        const unfinished = await sql.all<{ id: string }>(
          'SELECT id FROM runs WHERE root_id = ? AND ended_at IS NULL',
          [rootId],
        )
        for (const { id } of unfinished) {
          const run = await readRun(sql, id)
          const holdup = run && (await holdupOf(sql, run))
          if (holdup && !holdup.blocker) return holdup.runIds
        }
      }
      return []
    })

  return async (onBusy) => {
    const look = async () => {
      const runIds = await unsettled()
      return { value: null, done: runIds.length === 0, topics: runIds.map(topic.rest) }
    }
    if ((await listeners.until(look, { seconds: 3 })).done) return
    if (!listeners.closed) onBusy()
    await listeners.until(look, { seconds: Infinity })
  }
}
