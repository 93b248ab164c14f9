import { defineConfig } from 'vitest/config'

const onSqlite = { include: ['test/**/*.test.ts'], exclude: ['test/**/cluster/**'] }

const onCluster = {
  // The other folders test parts that know no store.
  include: ['test/{engine,api,steps,daemons,channels,operations,cli,sweep}/**/*.test.ts'],
  testTimeout: 180_000,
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
