// A session's append-only list of entries. Only the session's active run appends, so an entry has
// its number before it is committed, and the steps that share a commit can read each other's.
import type { Db, Parameter, Sql } from './db.ts'
import { fromJson, type Row } from './records.ts'

export interface Entry {
  seq: number
  runId: string
  kind: string
  at: number
  body: unknown
}

export class Journal {
  readonly #db: Pick<Db, 'read'>
  readonly #sessionId: string
  #saved: number
  #unsaved: Entry[] = []
  /** Characters read and written through this object: a bound on what steps derived from it. */
  weight = 1

  constructor(db: Pick<Db, 'read'>, sessionId: string, length: number) {
    this.#db = db
    this.#sessionId = sessionId
    this.#saved = length
  }

  get length(): number {
    return this.#saved + this.#unsaved.length
  }

  /** The entries after number `after`, up to and including number `through`. */
  async read(after: number, through = this.length): Promise<Entry[]> {
    const unsaved = this.#unsaved.filter((entry) => entry.seq > after && entry.seq <= through)
    const last = Math.min(through, this.#saved)
    if (after >= last) return unsaved
    const saved = await this.#select('seq > ? AND seq <= ? ORDER BY seq', after, last)
    return [...saved, ...unsaved]
  }

  async latest(kind: string, through = this.length): Promise<Entry | undefined> {
    const unsaved = this.#unsaved.findLast((entry) => entry.kind === kind && entry.seq <= through)
    if (unsaved || this.#saved === 0) return unsaved
    const [saved] = await this.#select(
      'kind = ? AND seq <= ? ORDER BY seq DESC LIMIT 1',
      kind,
      through,
    )
    return saved
  }

  append(runId: string, at: number, { kind, body }: Pick<Entry, 'kind' | 'body'>): void {
    this.#unsaved.push({ seq: this.length + 1, runId, kind, at, body })
  }

  async save(sql: Sql): Promise<void> {
    for (const { seq, runId, kind, at, body } of this.#unsaved) {
      const json = JSON.stringify(body)
      this.weight += json.length
      await sql.run(
        'INSERT INTO entries (session_id, seq, run_id, kind, at, body) VALUES (?, ?, ?, ?, ?, ?)',
        [this.#sessionId, seq, runId, kind, at, json],
      )
    }
  }

  /** The transaction of the last `save` has committed. */
  markSaved(): void {
    this.#saved = this.length
    this.#unsaved = []
  }

  async #select(condition: string, ...parameters: Parameter[]): Promise<Entry[]> {
    const rows = await this.#db.read((sql) =>
      selectRows(sql, this.#sessionId, condition, parameters),
    )
    for (const row of rows) this.weight += row.body?.length ?? 0
    return rows.map(toEntry)
  }
}

/** The committed entries of any session that meet an SQL condition, which may end in an order. */
export async function readEntries(
  sql: Sql,
  sessionId: string,
  condition: string,
  parameters: Parameter[] = [],
): Promise<Entry[]> {
  return (await selectRows(sql, sessionId, condition, parameters)).map(toEntry)
}

function selectRows(sql: Sql, sessionId: string, condition: string, parameters: Parameter[]) {
  return sql.all<Row<Entry, 'body'>>(
    `SELECT seq, run_id AS "runId", kind, at, body FROM entries
     WHERE session_id = ? AND ${condition}`,
    [sessionId, ...parameters],
  )
}

function toEntry(row: Row<Entry, 'body'>): Entry {
  return { ...row, body: fromJson(row.body) }
}

export async function journalLength(sql: Sql, sessionId: string): Promise<number> {
  const row = await sql.get<{ length: number | null }>(
    'SELECT MAX(seq) AS length FROM entries WHERE session_id = ?',
    [sessionId],
  )
  return row?.length ?? 0
}
