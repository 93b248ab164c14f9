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

// For lists and counts. Their columns never change, so only a new row touches them.
const listIndexes = [
  'CREATE INDEX runs_by_mode ON runs (mode, id)',
  'CREATE INDEX runs_by_agent_and_mode ON runs (agent, mode, id)',
  "CREATE INDEX runs_hidden ON runs (id) WHERE workflow <> 'agent'",
  'CREATE INDEX sessions_by_agent ON sessions (agent, id)',
  'CREATE INDEX sessions_by_mode ON sessions (mode, id)',
  'CREATE INDEX sessions_by_agent_and_mode ON sessions (agent, mode, id)',
]

export const migrations: Migration[] = [
  async (sql) => {
    for (const statement of [
      ...engineTables,
      ...runtimeTables,
      ...listIndexes,
      ...channelTables,
      ...clusterTables,
    ])
      await sql.run(statement)
  },
]
