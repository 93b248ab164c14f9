import { version } from '../definitions/brand.ts'
import { DefinitionError } from '../definitions/error.ts'
import { AGENT_WORKFLOW } from '../steps/launch.ts'
import { inspect } from './runs.ts'
import type { Runtime } from './runtime.ts'
import { Status, time, type StatusView } from './views.ts'

export async function statusOf(runtime: Runtime): Promise<StatusView> {
  const { root, instance } = runtime.services.catalog.project
  const counts = await inspect(runtime, (sql) =>
    sql.all<{ status: string; count: number }>(
      'SELECT status, COUNT(*) AS count FROM runs WHERE workflow = ? GROUP BY status',
      [AGENT_WORKFLOW],
    ),
  )
  const runs = Object.fromEntries(
    Status.enum.map((status) => [status, counts.find((row) => row.status === status)?.count ?? 0]),
  )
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

export function mainModel({ services }: Runtime): Pick<StatusView, 'model' | 'problem'> {
  try {
    return { model: services.catalog.model().model, problem: null }
  } catch (error) {
    if (error instanceof DefinitionError) return { model: null, problem: error.message }
    throw error
  }
}
