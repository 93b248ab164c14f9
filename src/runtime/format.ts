// The versions of the database's format. A format is the tables, and also the step names, states
// and entries stored in them: a change to any of these needs a migration here.
import { engineTables, type Migration } from '../engine/schema.ts'
import { channelTables } from './channel-tables.ts'
import { clusterTables } from './cluster-tables.ts'

const runtimeTables = [
  `CREATE TABLE idempotency_keys (
    key TEXT NOT NULL PRIMARY KEY,
    fingerprint TEXT NOT NULL,
    run_id TEXT NOT NULL
  )`,
  'CREATE INDEX idempotency_keys_by_run ON idempotency_keys (run_id)',

  `CREATE TABLE receipts (
    id TEXT NOT NULL PRIMARY KEY,
    fingerprint TEXT NOT NULL,
    expires_at BIGINT NOT NULL,
    reply TEXT
  )`,
  'CREATE INDEX receipts_by_expiry ON receipts (expires_at)',
]

export const migrations: Migration[] = [
  async (sql) => {
    for (const statement of [...engineTables, ...runtimeTables, ...channelTables, ...clusterTables])
      await sql.run(statement)
  },
]
