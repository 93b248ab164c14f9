// For `npm run test:cluster`, starts the one PostgreSQL that its tests share, and stops it after.
import type { TestProject } from 'vitest/node'
import { startPostgres } from './postgres-server.ts'

export default async function setup({ vite }: TestProject) {
  if (vite.config.mode !== 'cluster') return undefined
  const { url, stop } = await startPostgres()
  process.env.TEST_POSTGRES = url
  return stop
}
