// Copies every row of a SQLite database into a PostgreSQL one of the same format.
import type { Db, Parameter, Sql } from '../db.ts'

const BATCH = 50

type Row = Record<string, Parameter>

/** All that hold data, whichever room they belong to. */
export async function tablesOf(sqlite: Db): Promise<string[]> {
  const rows = await sqlite.read((sql) =>
    sql.all<{ name: string }>(
      `SELECT name FROM sqlite_schema
       WHERE type = 'table' AND name <> 'format' AND name NOT LIKE 'sqlite%' ORDER BY rowid`,
    ),
  )
  return rows.map(({ name }) => name)
}

/** Returns the number of rows. Only a batch of them is in memory at a time. */
export async function copyTable(sqlite: Db, target: Sql, table: string): Promise<number> {
  const select = <T>(query: string, values: Parameter[]) =>
    sqlite.read((sql) => sql.all<T>(query, values))
  const described = await select<{ name: string; pk: number }>(
    'SELECT name, pk FROM pragma_table_info(?) ORDER BY pk',
    [table],
  )
  const columns = described.map(({ name }) => name)
  const primary = described.filter(({ pk }) => pk > 0).map(({ name }) => name)
  const key = primary.length > 0 ? primary : ['rowid']

  let count = 0
  for (let last: Row | undefined; ;) {
    const after = last ? `WHERE (${quoted(key)}) > ${slots(key)}` : ''
    const rows: Row[] = await select<Row>(
      `SELECT ${quoted(key)}, * FROM "${table}" ${after} ORDER BY ${quoted(key)} LIMIT ${BATCH}`,
      last ? valuesOf(last, key) : [],
    )
    if (rows.length === 0) return count
    count += await target.change(
      `INSERT INTO "${table}" (${quoted(columns)}) VALUES ${rows.map(() => slots(columns)).join()}`,
      rows.flatMap((row) => valuesOf(row, columns)),
    )
    last = rows.at(-1)
  }
}

const quoted = (names: string[]) => names.map((name) => `"${name}"`).join()
const slots = (names: string[]) => `(${names.map(() => '?').join()})`
const valuesOf = (row: Row, names: string[]) => names.map((name) => row[name] ?? null)
