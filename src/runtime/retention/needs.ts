// What unfinished work refers to, and retention must therefore leave.
import { setImmediate } from 'node:timers/promises'
import type { Db, Sql } from '../../engine/db.ts'
import type { Heritage } from '../../steps/state.ts'

const RUN_ID = /(?<=")run_\w+(?=")/g
const NEXT_PAGE = '(session_id, id) > (?, ?) ORDER BY session_id, id LIMIT 500'

export interface Kin {
  id: string
  parentId: string | null
}

interface Unfinished extends Kin {
  sessionId: string
  rootId: string
  state: string
  waiting: string | null
}

export class Needs {
  /** Of runs, sessions and meters. */
  readonly #names = new Set<string>()
  readonly #unfinished = new Set<string>()
  #newest = ''

  /** Reads the runs a page at a time, and lets the server get on with its work in between. */
  static async read(db: Db): Promise<Needs> {
    const needs = new Needs()
    await db.read(async (sql) => {
      const newest = await sql.get<{ id: string | null }>('SELECT MAX(id) AS id FROM runs')
      needs.#newest = newest?.id ?? ''
      await needs.#addMail(sql)
    })
    for (let after = ['', '']; ; await setImmediate()) {
      const last = (await db.read((sql) => needs.#addRuns(sql, NEXT_PAGE, after))).at(-1)
      if (!last) break
      after = [last.sessionId, last.id]
    }
    // Meanwhile a run may have read its mail, or ended and left some.
    await db.read((sql) => needs.#addMail(sql))
    return needs
  }

  /** Takes in the runs that have begun since, such as a fork of the very run that is about to go. */
  async catchUp(sql: Sql): Promise<void> {
    await this.#addRuns(sql, 'id > ?', [this.#newest])
  }

  has(name: string): boolean {
    return this.#names.has(name)
  }

  /** A parent may ask after its children for as long as it lives. */
  hasRun({ id, parentId }: Kin): boolean {
    return this.has(id) || this.#unfinished.has(parentId ?? '')
  }

  async #addMail(sql: Sql): Promise<void> {
    const listening = await sql.all<{ id: string }>(
      'SELECT session_id AS id FROM watches UNION SELECT session_id FROM subscriptions',
    )
    for (const { id } of listening) this.#names.add(id)
    // News of a run that has yet to be read.
    const news = await sql.all<{ payload: string }>(
      `SELECT payload FROM signals WHERE payload LIKE '{"runId":%'`,
    )
    for (const { payload } of news) this.#addRunIds(payload)
  }

  async #addRuns(sql: Sql, condition: string, parameters: string[]): Promise<Unfinished[]> {
    const runs = await sql.all<Unfinished>(
      `SELECT id, session_id AS "sessionId", parent_id AS "parentId", root_id AS "rootId", state, waiting
       FROM runs WHERE ended_at IS NULL AND ${condition}`,
      parameters,
    )
    for (const { id, parentId, rootId, state, waiting } of runs) {
      const { sessions = [], budgets = [] } = (JSON.parse(state) ?? {}) as Partial<Heritage>
      const meters = budgets.map(({ meter }) => meter)
      for (const name of [id, parentId ?? id, rootId, ...sessions, ...meters]) this.#names.add(name)
      this.#addRunIds(state + waiting)
      this.#unfinished.add(id)
    }
    return runs
  }

  #addRunIds(json: string): void {
    for (const id of json.match(RUN_ID) ?? []) this.#names.add(id)
  }
}
