// A node's Temporal workers: one for the workflows, and one for each queue of advances that it serves.
import { setTimeout as delay } from 'node:timers/promises'
import { Context } from '@temporalio/activity'
import {
  DefaultLogger,
  makeTelemetryFilterString,
  NativeConnection,
  Runtime,
  Worker,
  type WorkerOptions,
  type WorkflowBundle,
} from '@temporalio/worker'
import { StorageError } from '../db.ts'
import { bundleWorkflow } from './bundle.ts'
import { HEARTBEAT_TIMEOUT_MS, type Activities } from './route.ts'
import type { TemporalOptions } from './temporal.ts'

const HEARTBEAT_MS = HEARTBEAT_TIMEOUT_MS / 4
const CACHED_WORKFLOWS = 200
/** How long a workflow waits for the node that has it cached, which may be lost. */
const STICKY_MS = 3000
/** A node that freezes or loses power leaves its polls open, and each costs some run a time-out. */
const POLLS = 2
const RESTART_MS = 1000
/** How long a stop waits to tell Temporal of its last advances. Untold, they time out. */
const PARTING_MS = 5000

export interface WorkersOptions {
  cluster: string
  temporal: TemporalOptions
  queues: string[]
  /** For each queue. */
  concurrency: number
  activities: Activities
  warn(this: void, error: unknown): void
}

/** The SDK's runtime is one to a process, and so is its log. */
let prepared: Promise<WorkflowBundle> | undefined

function prepare(warn: WorkersOptions['warn']): Promise<WorkflowBundle> {
  const logger = new DefaultLogger('ERROR', ({ message }) => warn(new Error(message)))
  const filter = makeTelemetryFilterString({ core: 'ERROR', other: 'ERROR' })
  // Signals are the server's to handle: it stops its runs first.
  Runtime.install({
    logger,
    shutdownSignals: [],
    telemetryOptions: { logging: { filter, forward: {} } },
  })
  return bundleWorkflow(logger)
}

function connect(options: Omit<TemporalOptions, 'namespace'>): Promise<NativeConnection> {
  return NativeConnection.connect(options).catch((cause: unknown) => {
    const why = cause instanceof Error ? cause.message : String(cause)
    const message = `Temporal cannot be reached at ${options.address}: ${why}`
    throw new StorageError('storage_failed', message, { cause })
  })
}

export class Workers {
  readonly #options: WorkersOptions
  readonly #running = new Set<Worker>()
  readonly #lives: Promise<void>[] = []
  #connection: NativeConnection | undefined
  #stopped = false

  constructor(options: WorkersOptions) {
    this.#options = options
  }

  async start(): Promise<void> {
    const { cluster, temporal, queues, concurrency, warn } = this.#options
    const { namespace, ...address } = temporal
    const workflowBundle = await (prepared ??= prepare(warn))
    const connection = (this.#connection = await connect(address))
    const activities = { advance: (runId: string) => this.#advance(runId) }
    const workers: WorkerOptions[] = [
      {
        taskQueue: cluster,
        workflowBundle,
        maxCachedWorkflows: CACHED_WORKFLOWS,
        maxConcurrentWorkflowTaskPolls: POLLS,
        stickyQueueScheduleToStartTimeout: STICKY_MS,
      },
      ...queues.map((taskQueue) => ({
        taskQueue,
        activities,
        maxConcurrentActivityTaskExecutions: concurrency,
        maxConcurrentActivityTaskPolls: Math.min(POLLS, concurrency),
        maxHeartbeatThrottleInterval: HEARTBEAT_MS / 2,
      })),
    ]
    for (const each of workers) {
      const create = () => Worker.create({ ...each, connection, namespace })
      this.#lives.push(this.#keepRunning(await create(), create))
    }
  }

  /** Takes no more work. */
  stop(): void {
    this.#stopped = true
    for (const worker of this.#running) if (worker.getState() === 'RUNNING') worker.shutdown()
  }

  async close(): Promise<void> {
    const closed = Promise.all(this.#lives).then(() => this.#connection?.close())
    await Promise.race([closed.catch(this.#options.warn), delay(PARTING_MS, null, { ref: false })])
  }

  /** The SDK waits out an outage by itself, but ends a worker that Temporal refuses. */
  async #keepRunning(first: Worker, create: () => Promise<Worker>): Promise<void> {
    for (let worker: Worker | undefined = first; worker || !this.#stopped; worker = undefined) {
      try {
        worker ??= await create()
        this.#running.add(worker)
        const ended = worker.run()
        if (this.#stopped) this.stop()
        await ended
      } catch (error) {
        this.#options.warn(error)
        await delay(RESTART_MS)
      }
      if (worker) this.#running.delete(worker)
    }
  }

  /** An activity that Temporal has given up on goes on: only a later claim in the store ends it. */
  async #advance(runId: string): ReturnType<Activities['advance']> {
    const context = Context.current()
    const beating = setInterval(() => context.heartbeat(), HEARTBEAT_MS)
    try {
      return await this.#options.activities.advance(runId)
    } finally {
      clearInterval(beating)
    }
  }
}
