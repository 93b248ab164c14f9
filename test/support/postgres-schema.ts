// Tests share a PostgreSQL, and each has a schema of its own in place of a database file.
import { hash } from 'node:crypto'
import type { Db } from '../../src/engine/db.ts'

/** If it is set, tests that would open a SQLite file use this server instead. */
export const postgresUrl = process.env.TEST_POSTGRES

const driver = postgresUrl ? await import('../../src/engine/cluster/postgres.ts') : undefined

/** The same path gives the same schema. Its connections carry its name as their application's. */
export function schemaFor(path: string, server = postgresUrl!): Db {
  const schema = `test_${hash('sha256', path).slice(0, 20)}`
  const url = new URL(server)
  url.searchParams.set('options', `-c search_path=${schema}`)
  url.searchParams.set('application_name', schema)
  const db = new driver!.Postgres(url.href)
  const created = db.write((sql) => sql.run(`CREATE SCHEMA IF NOT EXISTS ${schema}`), {
    sync: true,
    alone: true,
  })
  return {
    read: (body) => created.then(() => db.read(body)),
    write: (body, options) => created.then(() => db.write(body, options)),
    close: () => created.then(() => db.close()),
  }
}
