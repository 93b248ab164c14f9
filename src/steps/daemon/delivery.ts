// The workflow that carries one alert along one route: at least once, for as long as it takes.
import { request } from 'undici'
import type { Agent } from '../../definitions/agent.ts'
import type { Route } from '../../definitions/daemon.ts'
import { messageOf } from '../../definitions/error.ts'
import { expand } from '../../definitions/variables.ts'
import { toDocument } from '../../engine/documents.ts'
import { readRun } from '../../engine/records.ts'
import {
  end,
  next,
  wait,
  type Effect,
  type StepContext,
  type StepResult,
  type Workflow,
} from '../../engine/workflow.ts'
import { createDispatcher } from '../../models/fetch.ts'
import { backgroundRun } from '../background.ts'
import { launch, NO_HERITAGE } from '../launch.ts'
import type { Services } from '../services.ts'
import type { AgentState } from '../state.ts'
import { DAEMONS_ROOT, standingOf } from './daemon.ts'

export const DELIVERY_WORKFLOW = 'delivery'

export interface Alert {
  id: string
  agent: string
  runId: string | null
  kind: 'alert' | 'recovered'
  text: string
  at: string
}

interface DeliveryState {
  /** A document. */
  parcel: string
  attempts: number
}

interface Parcel {
  alert: Alert
  /** The daemon's routes of one type, as they were written when the alert arose, and which it takes. */
  routes: Route[]
  ordinal: number
}

/** How long alerts are still tried for a daemon that has been removed, or is just being saved. */
const ORPHANED_MS = 24 * 60 * 60_000
const TIMEOUT_MS = 30_000
const LONGEST_PAUSE_MS = 5 * 60_000

export function deliveriesOf(services: Services, alert: Alert, agent: Agent | undefined): Effect[] {
  const routes: Route[] = agent?.daemon?.alerts ?? [{ type: 'log' }]
  return routes.flatMap((route) => {
    const alike = routes.filter(({ type }) => type === route.type)
    const parcel: Parcel = { alert, routes: alike, ordinal: alike.indexOf(route) }
    const sessionId = `alerts-${route.type}-${parcel.ordinal}-${alert.agent}`
    const document = toDocument(parcel, (json) => services.secrets().redact(json))
    const state: DeliveryState = { parcel: document.hash, attempts: 0 }
    const run = { workflow: DELIVERY_WORKFLOW, agent: alert.agent, sessionId, rootId: DAEMONS_ROOT }
    return [
      ...backgroundRun(services, { ...run, step: 'deliver', state, urgent: true }),
      { kind: 'store', document, sessionId },
    ]
  })
}

export function deliveryWorkflow(services: Services): Workflow<DeliveryState> {
  async function deliver(
    state: DeliveryState,
    context: StepContext,
  ): Promise<StepResult<DeliveryState>> {
    const parcel = (await context.document(state.parcel)) as Parcel
    const { alert } = parcel
    const standing = standingOf(services.catalog, alert.agent, {})
    const route = routeNow(parcel, 'daemon' in standing ? standing.daemon?.alerts : undefined)
    const drop = (why: string) => {
      services.log.error({ alert }, `alert dropped: ${why}`)
      return next('close', state, { failed: true, detail: { error: why } })
    }
    if (!route) return drop('its route has been removed')
    try {
      return next('close', state, { effects: await carry(services, context, route, alert) })
    } catch (cause) {
      const error = services.secrets().redact(messageOf(cause))
      const attempts = state.attempts + 1
      services.log.warn(
        { alertId: alert.id, route: route.type, attempts, error },
        'alert not delivered',
      )
      const orphaned =
        standing.status === 'absent' && context.clock.now() - Date.parse(alert.at) > ORPHANED_MS
      if (orphaned) return drop('its daemon has been removed')
      const until = context.clock.now() + Math.min(1000 * 2 ** state.attempts, LONGEST_PAUSE_MS)
      return wait(
        'deliver',
        { ...state, attempts },
        { reason: 'backoff', until, detail: { error } },
        { failed: true },
      )
    }
  }

  return {
    steps: {
      // Sending twice is harmless, but only what is on disk may be sent, and a crash is no reason to stop.
      deliver: { reach: () => 'detached', run: deliver },
      close: {
        reach: () => 'store',
        run: async (state) => end({ status: 'completed', output: null }, state),
      },
    },
    closing: (state) => state,
  }
}

/** The route is read again, so that mending a wrong address frees the alerts that wait for it. */
function routeNow({ routes, ordinal }: Parcel, present: Route[] | undefined): Route | undefined {
  const written = routes[ordinal]
  if (!present) return written
  const sameAs = (a?: Route) => (b: Route) =>
    a?.type === b.type && a.url === b.url && a.agent === b.agent
  const added = present.filter(
    (route) => route.type === written?.type && !routes.some(sameAs(route)),
  )
  return present.find(sameAs(written)) ?? added[0]
}

async function carry(
  services: Services,
  context: StepContext,
  route: Route,
  alert: Alert,
): Promise<Effect[]> {
  switch (route.type) {
    case 'log':
      services.log[alert.kind === 'alert' ? 'warn' : 'info'](
        { alert },
        `${alert.agent}: ${alert.kind}`,
      )
      return []
    case 'webhook':
      await post(route, alert, services.catalog.project.env, context.signal)
      return []
    case 'ably':
      if (!services.publishAlert) throw new Error('Ably is not enabled in the settings')
      await services.publishAlert(alert)
      return []
    case 'agent':
      return handOver(services, context, route.agent ?? '', alert)
  }
}

async function post(
  route: Route,
  alert: Alert,
  env: NodeJS.ProcessEnv,
  signal: AbortSignal,
): Promise<void> {
  const { url = '', headers } = expand(route, env, (name) => {
    throw new Error(`The webhook needs the variable ${name}, which is not set`)
  })
  const dispatcher = createDispatcher(env)
  try {
    const { statusCode, body } = await request(url, {
      method: 'POST',
      headers: { 'content-type': 'application/json', 'idempotency-key': alert.id, ...headers },
      body: JSON.stringify(alert),
      headersTimeout: TIMEOUT_MS,
      dispatcher,
      signal,
    })
    body.on('error', () => {})
    if (statusCode >= 300) throw new Error(`The webhook answered ${statusCode}`)
  } finally {
    await dispatcher.destroy()
  }
}

/** The task is this step's effect, so it is created exactly once. */
async function handOver(
  services: Services,
  context: StepContext,
  name: string,
  alert: Alert,
): Promise<Effect[]> {
  const tick = await context.read((sql) => readRun(sql, alert.runId ?? ''))
  const causes = (tick?.state as AgentState | undefined)?.causes ?? [alert.agent]
  const news = alert.kind === 'alert' ? 'raised an alert' : 'has recovered'
  return launch(services, {
    agent: services.catalog.agent(name),
    mode: 'task',
    session: {
      id: services.ids('ses'),
      data: { workspace: services.catalog.project.root, allow: [] },
    },
    message: {
      text: `The daemon ${alert.agent} ${news}:\n${JSON.stringify(alert, null, 1)}`,
      from: alert.agent,
    },
    heritage: { ...NO_HERITAGE, causes },
    tags: [alert.kind],
  }).effects
}
