// Reading runs. Chores are runs to the engine, but clients never see them.
import type { Sql } from '../engine/db.ts'
import { holdupOf } from '../engine/holdup.ts'
import { readRun, toRun, type Run } from '../engine/records.ts'
import { verdictOf } from '../steps/daemon/verdict.ts'
import { givenTo, toGiven, type Given } from '../steps/given.ts'
import { AGENT_WORKFLOW } from '../steps/launch.ts'
import type { AgentState } from '../steps/state.ts'
import { RequestError } from './error.ts'
import { topic, type Look, type Patience } from './listeners.ts'
import { DEFAULT_LIMIT, pageOf } from './paging.ts'
import type { RunsQuery } from './requests.ts'
import { searchRuns } from './run-search.ts'
import type { Runtime } from './runtime.ts'
import { time, type Page, type RunView } from './views.ts'

/** A run's id, and the mode that it must have to count as found. */
export interface RunRef {
  id: string
  mode?: string
}

/** A client is told nothing that a power cut could take back. */
export function inspect<T>({ engine }: Runtime, body: (sql: Sql) => Promise<T>): Promise<T> {
  return engine.db.read(body, { sync: true })
}

export function found<Found extends { run: Run }>(
  candidate: Found | undefined,
  { id, mode }: RunRef,
): Found {
  const run = candidate?.run
  if (candidate && run?.workflow === AGENT_WORKFLOW && (mode ?? run.mode) === run.mode)
    return candidate
  throw new RequestError('run_not_found', `There is no ${mode ?? 'run'} with the id "${id}".`)
}

export async function findRun(sql: Sql, ref: RunRef): Promise<Run> {
  const run = await readRun(sql, ref.id)
  return found(run && { run }, ref).run
}

/** The run, as soon as `done` holds for it or patience ends. */
export async function awaitRun(
  runtime: Runtime,
  ref: RunRef,
  patience: Patience,
  done = (run: RunView) => run.settled,
): Promise<RunView> {
  const look = () =>
    inspect(runtime, async (sql): Promise<Look<RunView>> => {
      const { view, runIds } = await viewOf(
        sql,
        await findRun(sql, ref),
        await givenTo(sql, ref.id),
      )
      return { value: view, done: done(view), topics: runIds.map(topic.rest) }
    })
  return (await runtime.listeners.until(look, patience, topic.rest(ref.id))).value
}

export function listRuns(runtime: Runtime, query: RunsQuery): Promise<Page<RunView>> {
  const { limit = DEFAULT_LIMIT } = query
  return inspect(runtime, async (sql) => {
    const rows = await searchRuns(sql, query, limit + 1)
    const { items, nextCursor } = pageOf(rows, limit, (row) => row.id)
    const views: RunView[] = []
    for (const row of items) views.push((await viewOf(sql, toRun(row), toGiven(row))).view)
    return { items: views, nextCursor }
  })
}

async function viewOf(
  sql: Sql,
  run: Run,
  { input, tags }: Given,
): Promise<{ view: RunView; runIds: string[] }> {
  const { id, agent, mode, sessionId, parentId, outcome, priority } = run
  const { iterations, usage, progress, tick, forkedFrom = null } = run.state as AgentState
  const { blocker, runIds } = await holdupOf(sql, run)
  const waiting = waitingOf(run, blocker)
  const view: RunView = {
    id,
    agent,
    mode,
    sessionId,
    parentId,
    forkedFrom,
    status: waiting ? 'waiting' : run.status,
    input,
    output: outcome?.status === 'completed' ? outcome.output : null,
    error: outcome?.status === 'failed' ? outcome.error : null,
    waiting,
    settled: outcome !== null || blocker !== undefined,
    verdict:
      tick && outcome?.status === 'completed'
        ? tick.skipped
          ? 'skipped'
          : verdictOf(String(outcome.output)).kind
        : undefined,
    priority,
    tags,
    iterations,
    tokenUsage: usage,
    progressState: progress ? { type: 'custom', ...progress } : { type: 'iteration' },
    createdAt: time(run.createdAt),
    startedAt: time(run.startedAt),
    endedAt: time(run.endedAt),
  }
  return { view, runIds }
}

/** `detail.runId` points at the run that needs a person, however far down or ahead it is. */
function waitingOf({ id, waiting }: Run, blocker: Run | undefined): RunView['waiting'] {
  if (!waiting) {
    const detail = { runId: blocker?.id }
    return blocker ? { id: `${id}-queued`, reason: 'agent', detail, until: null } : null
  }
  const { reason, detail } = waiting
  const runId = reason === 'agent' ? (blocker?.id ?? (detail.runIds as string[])[0]) : undefined
  return { id: waiting.id, reason, detail: { ...detail, runId }, until: time(waiting.until) }
}
