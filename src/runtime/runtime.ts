// What every use case works with: the engine, and the services of the steps.
import type { Logger } from 'pino'
import type { Engine } from '../engine/engine.ts'
import type { Services } from '../steps/services.ts'
import type { Listeners } from './listeners.ts'

export interface Runtime {
  engine: Engine
  services: Services
  listeners: Listeners
  log: Logger
  startedAt: number
  /** Begins to advance the runs that were left in the store. */
  start(): Promise<void>
  /** Leaves every run resumable. The database stays open. */
  stop(): Promise<void>
}
