import { version } from '../definitions/brand.ts'
import { DefinitionError } from '../definitions/error.ts'
import { AGENT_WORKFLOW } from '../steps/launch.ts'
import { inspect } from './runs.ts'
import type { Runtime } from './runtime.ts'
import { Status, time, type StatusView } from './views.ts'

export async function statusOf(runtime: Runtime): Promise<StatusView> {
  const { root, instance } = runtime.services.catalog.project
  const runs = await countRuns(runtime)
  const startedAt = time(runtime.startedAt)
  return {
    version,
    pid: process.pid,
    project: root,
    instance,
    startedAt,
    ...mainModel(runtime),
    runs,
  }
}

/** By status. All runs are counted in an index, which is quick, and the few hidden ones taken off. */
export function countRuns(runtime: Runtime): Promise<StatusView['runs']> {
  return inspect(runtime, async (sql) => {
    const hidden = await sql.all<{ status: string; count: number }>(
      `SELECT status || '' AS status, COUNT(*) AS count FROM runs
       WHERE workflow <> '${AGENT_WORKFLOW}' GROUP BY 1`,
    )
    const counts: StatusView['runs'] = {}
    for (const status of Status.enum) {
      const all = await sql.get<{ count: number }>(
        'SELECT COUNT(*) AS count FROM runs WHERE status = ?',
        [status],
      )
      counts[status] = (all?.count ?? 0) - (hidden.find((it) => it.status === status)?.count ?? 0)
    }
    return counts
  })
}

export function mainModel({ services }: Runtime): Pick<StatusView, 'model' | 'problem'> {
  try {
    return { model: services.catalog.model().model, problem: null }
  } catch (error) {
    if (error instanceof DefinitionError) return { model: null, problem: error.message }
    throw error
  }
}
