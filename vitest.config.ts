import { defineConfig } from 'vitest/config'

const onSqlite = { include: ['test/**/*.test.ts'], exclude: ['test/**/cluster/**'] }

/** The tests, in suites that a cluster shares, of what it keeps elsewhere or does in its own way. */
const OF_ONE_MACHINE = [
  // Memory as files. See test/engine/memory-table.test.ts.
  '^memory ',
  'the prompt has its layers in order',
  // SQLite's files.
  "the database's files are refused",
  'a configured key is in nothing that is stored',
  // A queue in the process. See test/engine/cluster/temporal.test.ts.
  'higher priority starts first, and a chat turn',
  'that is sent with no server sets an interrupted run going again',
  // A month on the fake clock.
  '^thirty days',
]

const onCluster = {
  include: ['test/{engine,api,steps,daemons,channels,operations}/**/*.test.ts'],
  exclude: ['test/engine/sqlite.test.ts', 'test/steps/simulation.test.ts', 'test/api/fuzz.test.ts'],
  testNamePattern: new RegExp(`^(?!.*(${OF_ONE_MACHINE.join('|')}))`),
  testTimeout: 120_000,
  // They mostly wait for the services.
  maxWorkers: '200%',
}

export default defineConfig(({ mode }) => ({
  test: {
    globalSetup: ['test/support/cluster-setup.ts', 'test/support/temporal-setup.ts'],
    testTimeout: 60_000,
    hookTimeout: 60_000,
    maxWorkers: '100%',
    ...(mode === 'cluster' ? onCluster : onSqlite),
  },
}))
