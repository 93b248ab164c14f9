import { StorageError, type Db, type Sql } from './db.ts'

/** Takes a database from one version to the next: its tables, and the states stored in them. */
export type Migration = (sql: Sql) => Promise<void>

/** Brings a database up to the last of `migrations`, or refuses one that is beyond it. */
export function migrate(db: Db, migrations: Migration[]): Promise<void> {
  const upgrade = async (sql: Sql) => {
    await sql.run('CREATE TABLE IF NOT EXISTS format (version INTEGER NOT NULL PRIMARY KEY)')
    const row = await sql.get<{ version: number | null }>(
      'SELECT MAX(version) AS version FROM format',
    )
    const found = row?.version ?? 0
    if (found > migrations.length) {
      throw new StorageError(
        'storage_too_new',
        `The database has format ${found}, and this version reads up to ${migrations.length}. Upgrade to open it.`,
      )
    }
    for (const [index, migration] of migrations.entries()) {
      if (index < found) continue
      await migration(sql)
      await sql.run('INSERT INTO format (version) VALUES (?)', [index + 1])
    }
  }
  return db.write(upgrade, { sync: true, alone: true })
}

// Times are milliseconds since 1970. Whatever holds a user's or a model's text is JSON in a TEXT
// column, where a NUL is an escape that every database takes.
export const engineTables = [
  `CREATE TABLE sessions (
    id TEXT NOT NULL PRIMARY KEY,
    agent TEXT NOT NULL,
    mode TEXT NOT NULL,
    data TEXT NOT NULL,
    active_run_id TEXT,
    node TEXT,
    signal_count INTEGER NOT NULL DEFAULT 0,
    created_at BIGINT NOT NULL,
    updated_at BIGINT NOT NULL
  )`,

  `CREATE TABLE runs (
    id TEXT NOT NULL PRIMARY KEY,
    session_id TEXT NOT NULL,
    parent_id TEXT,
    root_id TEXT NOT NULL,
    workflow TEXT NOT NULL,
    agent TEXT NOT NULL,
    mode TEXT NOT NULL,
    priority INTEGER NOT NULL,
    urgent INTEGER NOT NULL,
    status TEXT NOT NULL,
    needs_person INTEGER NOT NULL DEFAULT 0,
    request TEXT,
    due_at BIGINT,
    epoch INTEGER NOT NULL DEFAULT 0,
    claim_id TEXT,
    step TEXT NOT NULL,
    attempt INTEGER NOT NULL DEFAULT 1,
    interrupted INTEGER NOT NULL DEFAULT 0,
    crashes INTEGER NOT NULL DEFAULT 0,
    step_count INTEGER NOT NULL DEFAULT 0,
    active_ms BIGINT NOT NULL DEFAULT 0,
    entered_at BIGINT NOT NULL,
    created_at BIGINT NOT NULL,
    started_at BIGINT,
    ended_at BIGINT,
    waiting TEXT,
    state TEXT NOT NULL,
    outcome TEXT
  )`,
  'CREATE INDEX runs_due ON runs (due_at) WHERE due_at IS NOT NULL',
  'CREATE INDEX runs_by_session ON runs (session_id, id)',
  'CREATE INDEX runs_unfinished ON runs (session_id, id) WHERE ended_at IS NULL',
  'CREATE INDEX runs_unfinished_by_root ON runs (root_id) WHERE ended_at IS NULL',
  'CREATE INDEX runs_by_parent ON runs (parent_id, id) WHERE parent_id IS NOT NULL',
  'CREATE INDEX runs_by_status ON runs (status, id)',
  'CREATE INDEX runs_needing_person ON runs (needs_person, id) WHERE needs_person = 1',
  'CREATE INDEX runs_by_agent ON runs (agent, id)',

  // Apart from `runs`, whose row is rewritten by every commit, because an input can be megabytes.
  'CREATE TABLE inputs (run_id TEXT NOT NULL PRIMARY KEY, input TEXT NOT NULL, tags TEXT NOT NULL)',
  `CREATE TABLE tags (
    tag TEXT NOT NULL,
    run_id TEXT NOT NULL,
    PRIMARY KEY (tag, run_id)
  ) WITHOUT ROWID`,

  'CREATE INDEX tags_by_run ON tags (run_id)',

  `CREATE TABLE steps (
    run_id TEXT NOT NULL,
    seq INTEGER NOT NULL,
    name TEXT NOT NULL,
    attempt INTEGER NOT NULL,
    outcome TEXT NOT NULL,
    started_at BIGINT NOT NULL,
    ended_at BIGINT NOT NULL,
    detail TEXT,
    PRIMARY KEY (run_id, seq)
  ) WITHOUT ROWID`,

  `CREATE TABLE entries (
    session_id TEXT NOT NULL,
    seq INTEGER NOT NULL,
    run_id TEXT NOT NULL,
    kind TEXT NOT NULL,
    at BIGINT NOT NULL,
    body TEXT NOT NULL,
    PRIMARY KEY (session_id, seq)
  )`,

  `CREATE TABLE signals (
    session_id TEXT NOT NULL,
    seq INTEGER NOT NULL,
    run_id TEXT,
    name TEXT NOT NULL,
    payload TEXT NOT NULL,
    PRIMARY KEY (session_id, seq)
  )`,

  `CREATE TABLE watches (
    watched_id TEXT NOT NULL,
    session_id TEXT NOT NULL,
    name TEXT NOT NULL,
    run_id TEXT,
    reason TEXT
  )`,
  "CREATE UNIQUE INDEX watches_once ON watches (watched_id, session_id, name, COALESCE(run_id, ''))",
  'CREATE INDEX watches_by_session ON watches (session_id)',
  'CREATE INDEX watches_by_run ON watches (run_id) WHERE run_id IS NOT NULL',

  `CREATE TABLE subscriptions (
    topic TEXT NOT NULL,
    session_id TEXT NOT NULL,
    name TEXT NOT NULL,
    PRIMARY KEY (topic, session_id, name)
  ) WITHOUT ROWID`,
  'CREATE INDEX subscriptions_by_session ON subscriptions (session_id, name)',

  `CREATE TABLE events (
    run_id TEXT NOT NULL,
    seq INTEGER NOT NULL,
    key TEXT,
    type TEXT NOT NULL,
    at BIGINT NOT NULL,
    data TEXT NOT NULL,
    PRIMARY KEY (run_id, seq)
  ) WITHOUT ROWID`,
  'CREATE UNIQUE INDEX events_by_key ON events (run_id, key) WHERE key IS NOT NULL',

  'CREATE TABLE documents (hash TEXT NOT NULL PRIMARY KEY, body TEXT NOT NULL)',
  // A document is kept for as long as a session holds it.
  `CREATE TABLE holdings (
    session_id TEXT NOT NULL,
    hash TEXT NOT NULL,
    PRIMARY KEY (session_id, hash)
  ) WITHOUT ROWID`,
  'CREATE INDEX holdings_by_hash ON holdings (hash)',

  `CREATE TABLE meters (
    name TEXT NOT NULL,
    part INTEGER NOT NULL DEFAULT 0,
    amount DOUBLE PRECISION NOT NULL,
    PRIMARY KEY (name, part)
  ) WITHOUT ROWID`,
]
