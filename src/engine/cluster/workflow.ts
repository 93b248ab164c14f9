// The one Temporal workflow. It has a run advanced whenever that is due, and ends when nothing but
// a wake could make it so: the next wake starts another. It runs in Temporal's sandbox and is
// replayed, so a change to the order of its commands needs `patched`.
import {
  ActivityCancellationType,
  CancellationScope,
  condition,
  continueAsNew,
  defineSignal,
  isCancellation,
  proxyActivities,
  setHandler,
  workflowInfo,
} from '@temporalio/workflow'
import { HEARTBEAT_TIMEOUT_MS, queueOf, WAKE, type Activities, type Route } from './route.ts'

/** Of a history, which a node reads whole to take it over. Temporal's own limit is 51,200. */
const MOST_EVENTS = 200
const YEAR_MS = 365 * 24 * 3_600_000

export async function drive(runId: string, route: Route): Promise<void> {
  let woken = false
  let attempt: CancellationScope | undefined
  setHandler(defineSignal<[Route]>(WAKE), (wanted) => {
    woken = true
    // The advance may be queued where the run no longer belongs: a cancel waits for no slot.
    if (wanted.node !== route.node || (wanted.urgent && !route.urgent)) attempt?.cancel()
    route = wanted
  })

  while (workflowInfo().historyLength < MOST_EVENTS) {
    woken = false
    attempt = new CancellationScope()
    const sequel = await attempt
      .run(() => activitiesAt(route).advance(runId))
      .catch((error: unknown) => {
        if (!(woken && isCancellation(error))) throw error
      })
    // A wake may be of a commit that the advance did not see.
    if (woken) continue
    if (!sequel) return
    route = sequel.route
    if (sequel.inMs > 0) await condition(() => woken, Math.min(sequel.inMs, YEAR_MS))
  }
  await continueAsNew<typeof drive>(runId, route)
}

function activitiesAt(route: Route): Activities {
  return proxyActivities<Activities>({
    taskQueue: queueOf(workflowInfo().taskQueue, route),
    // Temporal has five levels, of which 1 is the highest.
    priority: { priorityKey: Math.max(1, Math.min(5, 3 - route.priority)) },
    startToCloseTimeout: YEAR_MS,
    heartbeatTimeout: HEARTBEAT_TIMEOUT_MS,
    retry: { initialInterval: 100, maximumInterval: 2000 },
    cancellationType: ActivityCancellationType.TRY_CANCEL,
    // It would go to the worker that ran this workflow, past the queue and its priorities.
    allowEagerDispatch: false,
  })
}
