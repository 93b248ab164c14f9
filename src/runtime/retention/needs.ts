// What unfinished work refers to, and retention must therefore leave.
import type { Sql } from '../../engine/db.ts'
import type { Heritage } from '../../steps/state.ts'

const RUN_ID = /(?<=")run_\w+(?=")/g

export interface Kin {
  id: string
  parentId: string | null
}

export class Needs {
  /** Of runs, sessions and meters. */
  readonly #names = new Set<string>()
  readonly #unfinished = new Set<string>()
  #newest = ''

  static async read(sql: Sql): Promise<Needs> {
    const needs = new Needs()
    await needs.#addRuns(sql, 'ended_at IS NULL', [])
    const listening = await sql.all<{ id: string }>(
      'SELECT session_id AS id FROM watches UNION SELECT session_id FROM subscriptions',
    )
    for (const { id } of listening) needs.#names.add(id)
    // News of a run that has yet to be read.
    const news = await sql.all<{ payload: string }>(
      `SELECT payload FROM signals WHERE payload LIKE '{"runId":%'`,
    )
    for (const { payload } of news) needs.#addRunIds(payload)
    const newest = await sql.get<{ id: string | null }>('SELECT MAX(id) AS id FROM runs')
    needs.#newest = newest?.id ?? ''
    return needs
  }

  /** Takes in the runs that have begun since, such as a fork of the very run that is about to go. */
  catchUp(sql: Sql): Promise<void> {
    return this.#addRuns(sql, 'id > ? AND ended_at IS NULL', [this.#newest])
  }

  has(name: string): boolean {
    return this.#names.has(name)
  }

  /** A parent may ask after its children for as long as it lives. */
  hasRun({ id, parentId }: Kin): boolean {
    return this.has(id) || this.#unfinished.has(parentId ?? '')
  }

  async #addRuns(sql: Sql, condition: string, parameters: string[]): Promise<void> {
    const runs = await sql.all<Kin & { rootId: string; state: string; waiting: string | null }>(
      `SELECT id, parent_id AS "parentId", root_id AS "rootId", state, waiting FROM runs WHERE ${condition}`,
      parameters,
    )
    for (const { id, parentId, rootId, state, waiting } of runs) {
      const { sessions = [], budgets = [] } = (JSON.parse(state) ?? {}) as Partial<Heritage>
      const meters = budgets.map(({ meter }) => meter)
      for (const name of [id, parentId ?? id, rootId, ...sessions, ...meters]) this.#names.add(name)
      this.#addRunIds(state + waiting)
      this.#unfinished.add(id)
    }
  }

  #addRunIds(json: string): void {
    for (const id of json.match(RUN_ID) ?? []) this.#names.add(id)
  }
}
