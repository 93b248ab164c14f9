// The versions of the database's format. A format is the tables, and also the step names, states
// and entries stored in them: a change to any of these needs a migration here.
import { engineTables, type Migration } from '../engine/schema.ts'

const runtimeTables = [
  `CREATE TABLE idempotency_keys (
    key TEXT NOT NULL PRIMARY KEY,
    fingerprint TEXT NOT NULL,
    run_id TEXT NOT NULL
  )`,
  'CREATE INDEX idempotency_keys_by_run ON idempotency_keys (run_id)',
]

export const migrations: Migration[] = [
  async (sql) => {
    for (const statement of [...engineTables, ...runtimeTables]) await sql.run(statement)
  },
]
