// The global set-up of `npm run test:cluster`: one PostgreSQL for all of its tests.
import { startPostgres } from './postgres-server.ts'

export async function setup() {
  const { url, stop } = await startPostgres()
  process.env.TEST_POSTGRES = url
  return stop
}
