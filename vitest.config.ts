import { defineConfig } from 'vitest/config'

const onSqlite = { include: ['test/**/*.test.ts'], exclude: ['test/**/cluster/**'] }
const onPostgres = {
  include: ['test/{engine,api,steps,daemons,channels,hosted,runtime}/**/*.test.ts'],
  exclude: ['test/engine/sqlite.test.ts'],
}

export default defineConfig(({ mode }) => ({
  test: {
    ...(mode === 'cluster' ? onPostgres : onSqlite),
    globalSetup: ['test/support/cluster-setup.ts', 'test/support/temporal-setup.ts'],
    testTimeout: 60_000,
    hookTimeout: 60_000,
    maxWorkers: '100%',
  },
}))
