// For `npm run test:cluster`, starts the one Temporal that its tests share, and stops it after.
import type { TestProject } from 'vitest/node'
import { startTemporal } from './temporal-server.ts'

export default async function setup({ vite }: TestProject) {
  if (vite.config.mode !== 'cluster') return undefined
  const { address, stop } = await startTemporal()
  process.env.TEST_TEMPORAL = address
  return stop
}
