import { setImmediate } from 'node:timers/promises'
import type { Db, Parameter } from '../../engine/db.ts'

const PAGE = 200

export type Fields = Record<string, Parameter>

/** `select` ends in a WHERE clause. `key` orders its rows, all of which lie beyond `after`. */
export interface Scan {
  select: string
  parameters: Parameter[]
  key: string
  after: string | number
}

/** Reads a page at a time, and lets the server get on with its work in between. */
export async function* scan<Row extends object = Fields>(
  db: Db,
  { select, parameters, key, after }: Scan,
): AsyncGenerator<Row[]> {
  for (let cursor: Parameter | undefined = after; cursor !== undefined;) {
    const values: Parameter[] = [...parameters, cursor]
    const rows = await db.read((sql) =>
      sql.all<Fields>(`${select} AND ${key} > ? ORDER BY ${key} LIMIT ${PAGE}`, values),
    )
    yield rows as Row[]
    cursor = rows[PAGE - 1]?.[key]
    await setImmediate()
  }
}
