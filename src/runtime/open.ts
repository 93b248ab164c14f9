// Puts a runtime together: the store's format, the services, the workflows and a dispatcher.
import type { Logger } from 'pino'
import type { ClusterOptions } from '../engine/cluster/dispatcher.ts'
import type { Db } from '../engine/db.ts'
import type { Dispatcher, DispatcherHost } from '../engine/dispatcher.ts'
import { Engine } from '../engine/engine.ts'
import { LocalDispatcher, type LocalDispatcherOptions } from '../engine/local-dispatcher.ts'
import type { Run } from '../engine/records.ts'
import { migrate } from '../engine/schema.ts'
import { CHORE_WORKFLOW, choreWorkflow } from '../steps/chore-workflow.ts'
import { DAEMONS_ROOT } from '../steps/daemon/daemon.ts'
import { DELIVERY_WORKFLOW, deliveryWorkflow } from '../steps/daemon/delivery.ts'
import { SCHEDULE_WORKFLOW, scheduleWorkflow } from '../steps/daemon/schedule.ts'
import { AGENT_WORKFLOW } from '../steps/launch.ts'
import { agentWorkflow } from '../steps/workflow.ts'
import { migrations } from './format.ts'
import { startHousekeeping } from './housekeeping.ts'
import { Listeners } from './listeners.ts'
import { MemoryTable } from './memory-table.ts'
import type { Runtime } from './runtime.ts'
import { closeServices, servicesFor, type ServiceOptions } from './services.ts'
import { removeSpool } from './spool.ts'
import { startMetrics } from './telemetry/metrics.ts'
import { startTraces } from './telemetry/traces.ts'

/** What makes a runtime one node of a cluster. */
export interface Membership {
  node: string
  dispatcher(
    host: DispatcherHost,
    terms: Pick<ClusterOptions, 'scope' | 'concurrency' | 'isBound' | 'warn'>,
  ): Dispatcher
}

export interface RuntimeOptions extends ServiceOptions {
  db: Db
  scope: LocalDispatcherOptions['scope']
  cluster?: Membership
}

export async function openRuntime(options: RuntimeOptions): Promise<Runtime> {
  const { catalog, db, clock, scope, log, cluster } = options
  await migrate(db, migrations)
  const services = servicesFor({ memoryFiles: cluster && new MemoryTable(db), ...options })
  const { concurrency } = catalog.settings()
  const report = (err: unknown) => log.error({ err }, 'engine error')
  const warn = (err: unknown) => log.warn({ err }, 'the cluster is out of reach')
  const engine = new Engine({
    db,
    clock,
    report,
    node: cluster?.node,
    workflows: {
      [AGENT_WORKFLOW]: agentWorkflow(services),
      [CHORE_WORKFLOW]: choreWorkflow(services),
      [SCHEDULE_WORKFLOW]: scheduleWorkflow(services),
      [DELIVERY_WORKFLOW]: deliveryWorkflow(services),
    },
    dispatcher: (host) =>
      cluster?.dispatcher(host, { scope, concurrency, isBound, warn }) ??
      new LocalDispatcher(host, { scope, concurrency, spared: DAEMONS_ROOT }),
  })
  const listeners = new Listeners(engine)
  engine.changes.on('run', (run) => {
    if (run.workflow !== AGENT_WORKFLOW) return
    if (run.outcome) removeSpool(services, run.id).catch(report)
    logChange(log, run)
  })

  let stopHousekeeping: (() => Promise<void>) | undefined
  let stopTraces: (() => Promise<void>) | undefined
  const runtime: Runtime = {
    engine,
    services,
    listeners,
    log,
    startedAt: clock.now(),
    async start() {
      await services.mcp.reap().catch(report)
      if (scope === 'all') {
        startMetrics(runtime)
        stopTraces = startTraces(runtime)
      }
      await engine.start()
      if (scope === 'all') stopHousekeeping = await startHousekeeping(runtime)
    },
    async stop() {
      listeners.close()
      await stopHousekeeping?.()
      await engine.stop()
      await stopTraces?.()
      await closeServices(services)
    },
  }
  return runtime
}

/** Schedules and alerts need no machine's files, and must outlive the loss of any one. */
function isBound({ rootId }: Run): boolean {
  return rootId !== DAEMONS_ROOT
}

function logChange(log: Logger, { id: runId, agent, outcome, waiting }: Run): void {
  if (outcome?.status === 'failed') log.warn({ runId, agent, error: outcome.error }, 'run failed')
  else if (outcome) log.info({ runId, agent }, `run ${outcome.status}`)
  else if (waiting?.person) log.warn({ runId, agent, reason: waiting.reason }, 'run needs a person')
}
