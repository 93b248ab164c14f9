// Lets go of a run's provider: at the run's end, or when its turn has to begin again.
import { readEvents, type NewEvent } from '../../engine/events.ts'
import type { Effect, StepContext } from '../../engine/workflow.ts'
import type { Frame } from '../frame.ts'
import type { Host } from './host.ts'

const PAGE = 1000

/**
 * The run's provider, unless another node has begun its turn again, which counts as an iteration.
 * The process here then waits for an answer to an old request, and must not get that to a newer one.
 */
export async function presentHost({ context, services, state }: Frame): Promise<Host | undefined> {
  const host = services.hosts.of(context.run.id)
  if (!host?.turn || host.turn.iterations === state.iterations) return host
  await services.hosts.end(context.run.id)
  return undefined
}

/** Cancels any turn under way and ends the process. The effects show what was cut short. */
export async function dismiss(frame: Frame): Promise<Effect[]> {
  const { context, services } = frame
  const host = await presentHost(frame)
  await services.hosts.end(context.run.id)
  host?.turn?.view.finish('failed')
  const events = host ? (host.turn?.view.news() ?? []) : await leftOpen(context)
  return events.map((event) => ({ kind: 'publish', event }))
}

/** The activities of a process that went with an earlier server, as failed. */
async function leftOpen(context: StepContext, after = 0): Promise<NewEvent[]> {
  const page = await context.read((sql) => readEvents(sql, context.run.id, after, PAGE))
  const failed = page
    .filter(({ type, data }) => type === 'activity' && /running|waiting/.test(String(data.status)))
    .map(({ type, data }) => ({ type, key: String(data.id), data: { ...data, status: 'failed' } }))
  const last = page[PAGE - 1]
  return last ? [...failed, ...(await leftOpen(context, last.seq))] : failed
}
