// What only a cluster fills. Every database has them, so that there is one format.
export const clusterTables = [
  `CREATE TABLE outbox (
    id TEXT NOT NULL PRIMARY KEY,
    run_id TEXT NOT NULL,
    writer TEXT NOT NULL,
    at BIGINT NOT NULL
  )`,
  'CREATE INDEX outbox_by_age ON outbox (at)',

  `CREATE TABLE memory (
    folder TEXT NOT NULL,
    name TEXT NOT NULL,
    version TEXT NOT NULL,
    text TEXT NOT NULL,
    PRIMARY KEY (folder, name)
  )`,
]
