// The commit that makes a run ready also flags it, and the flag is cleared only once Temporal has
// the wake. So a crash or an outage between the two strands nothing.
//
// A flag is a row of its own and not a column of the run, so that clearing one takes no lock that a
// step could want, and never clears a later one.
import { randomUUID } from 'node:crypto'
import type { Clock } from '../clock.ts'
import type { Db, Sql } from '../db.ts'
import { ROUTE_COLUMNS, type RouteRow } from './placement.ts'

const BATCH = 200
/** A flag is its writer's to send for this long, and then anyone's. Twice does no harm. */
const HEAD_START_MS = 2000

const FLAG =
  'INSERT INTO outbox (id, run_id, writer, at) SELECT gen_random_uuid(), id, ?, ? FROM runs'

/** Flags the runs that are due by `until`, for any node to send. Returns how many. */
export function flagDue(sql: Sql, until = Number.MAX_SAFE_INTEGER): Promise<number> {
  return sql.change(`${FLAG} WHERE due_at <= ?`, ['', 0, until])
}

interface Flag extends RouteRow {
  id: string
  /** Null if the run has since been deleted. */
  runId: string | null
}

export interface OutboxOptions {
  db: Db
  clock: Clock
  send(runId: string, route: RouteRow): Promise<void>
  warn(error: unknown): void
}

export class Outbox {
  readonly #options: OutboxOptions
  readonly #writer = randomUUID()
  #flushing: Promise<void> | undefined
  #more = false
  #failing = false

  constructor(options: OutboxOptions) {
    this.#options = options
  }

  async flag(sql: Sql, runId: string, now: number): Promise<void> {
    await sql.run(`${FLAG} WHERE id = ?`, [this.#writer, now, runId])
  }

  /** Sends what is flagged. Never rejects: what fails stays flagged, for the next time. */
  flush(): Promise<void> {
    this.#more = true
    return (this.#flushing ??= this.#drain())
  }

  async #drain(): Promise<void> {
    try {
      while (this.#more) {
        this.#more = false
        if ((await this.#sendBatch()) === BATCH) this.#more = true
      }
      this.#failing = false
    } catch (error) {
      if (!this.#failing) this.#options.warn(error)
      this.#failing = true
    }
    this.#flushing = undefined
  }

  async #sendBatch(): Promise<number> {
    const { db, clock } = this.#options
    const flags = await db.read((sql) =>
      sql.all<Flag>(
        `SELECT outbox.id, runs.id AS "runId", ${ROUTE_COLUMNS} FROM outbox
         LEFT JOIN runs ON runs.id = outbox.run_id
         LEFT JOIN sessions ON sessions.id = runs.session_id
         WHERE writer = ? OR at < ? ORDER BY at LIMIT ?`,
        [this.#writer, clock.now() - HEAD_START_MS, BATCH],
      ),
    )
    const sent: string[] = []
    const results = await Promise.allSettled(
      flags.map(async ({ id, runId, ...route }) => {
        if (runId !== null) await this.#options.send(runId, route)
        sent.push(id)
      }),
    )
    const clear = "DELETE FROM outbox WHERE id = ANY (string_to_array(?, ' '))"
    if (sent.length > 0) await db.write((sql) => sql.run(clear, [sent.join(' ')]), { sync: false })
    for (const result of results) if (result.status === 'rejected') throw result.reason
    return flags.length
  }
}
