// Which node advances a run. A session whose files are on one machine belongs to the first node
// that touches it: the one that took the request, or that runs its parent.
import type { Sql } from '../db.ts'
import type { LocalDispatcherOptions } from '../local-dispatcher.ts'
import type { Run } from '../records.ts'
import type { Route } from './route.ts'

/** With `runs` and `sessions` joined. A cancel or a pause should not wait for a slot. */
export const ROUTE_COLUMNS = `sessions.node, runs.priority,
  (runs.urgent = 1 OR (runs.request IS NOT NULL AND runs.status <> 'running')) AS urgent`

export interface RouteRow {
  node: string | null
  priority: number
  urgent: number
}

export interface PlacementOptions {
  workspace: 'local' | 'shared'
  node: string
  /** A process that is not to stay, whose scope is `woken`, takes nothing that any node could. */
  scope: LocalDispatcherOptions['scope']
  /** The run works on its machine's files. */
  isBound(this: void, run: Run): boolean
}

export class Placement {
  readonly #options: PlacementOptions

  constructor(options: PlacementOptions) {
    this.#options = options
  }

  /** The nodes of the routes that this process serves. */
  get served(): Route['node'][] {
    const { node, workspace, scope } = this.#options
    return [...(scope === 'all' ? [null] : []), ...(workspace === 'local' ? [node] : [])]
  }

  /** The run's session must be locked. */
  async settle(sql: Sql, run: Run): Promise<void> {
    const { node, workspace, isBound } = this.#options
    if (workspace === 'shared' || !isBound(run)) return
    await sql.run('UPDATE sessions SET node = ? WHERE id = ? AND node IS NULL', [
      node,
      run.sessionId,
    ])
  }

  routeOf({ node, priority, urgent }: RouteRow): Route {
    const bound = this.#options.workspace === 'local'
    return { node: bound ? node : null, priority, urgent: Boolean(urgent) }
  }
}
