// The tables of `channels/`. They are here because the format's versions are.
//
// A `thread` is a task's id, or '' for the channel's own. What is never searched by is in `data`, as JSON.
export const channelTables = [
  'CREATE TABLE channels (id TEXT NOT NULL PRIMARY KEY, data TEXT NOT NULL)',

  `CREATE TABLE channel_messages (
    id TEXT NOT NULL PRIMARY KEY,
    channel_id TEXT NOT NULL,
    thread TEXT NOT NULL,
    seq INTEGER NOT NULL,
    data TEXT NOT NULL
  )`,
  'CREATE UNIQUE INDEX channel_messages_in_order ON channel_messages (channel_id, thread, seq)',

  `CREATE TABLE channel_tasks (
    id TEXT NOT NULL PRIMARY KEY,
    channel_id TEXT NOT NULL,
    seq INTEGER NOT NULL,
    data TEXT NOT NULL
  )`,
  'CREATE UNIQUE INDEX channel_tasks_in_order ON channel_tasks (channel_id, seq)',

  // An agent's place in a channel: one row for each thread in which it has had a turn.
  `CREATE TABLE channel_seats (
    channel_id TEXT NOT NULL,
    agent TEXT NOT NULL,
    thread TEXT NOT NULL,
    seen INTEGER NOT NULL,
    PRIMARY KEY (channel_id, agent, thread)
  ) WITHOUT ROWID`,

  `CREATE TABLE channel_turns (
    run_id TEXT NOT NULL PRIMARY KEY,
    channel_id TEXT NOT NULL,
    agent TEXT NOT NULL,
    token_hash TEXT,
    data TEXT NOT NULL
  )`,
  'CREATE INDEX channel_turns_by_agent ON channel_turns (channel_id, agent, run_id)',
  'CREATE UNIQUE INDEX channel_turns_by_token ON channel_turns (token_hash) WHERE token_hash IS NOT NULL',
]
