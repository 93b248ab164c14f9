// What a run has done: its steps and its events, oldest first.
import { typed } from '../context/entries.ts'
import type { Sql } from '../engine/db.ts'
import { readEvents, type Event } from '../engine/events.ts'
import { readEntries } from '../engine/journal.ts'
import { fromJson, type Row, type Run, type StepRecord } from '../engine/records.ts'
import { replyReasoning, replyText } from '../models/message.ts'
import { RequestError } from './error.ts'
import { topic, type Look } from './listeners.ts'
import { DEFAULT_LIMIT, pageOf } from './paging.ts'
import type { EventsQuery, SeqQuery } from './requests.ts'
import { findRun, inspect, type RunRef } from './runs.ts'
import type { Runtime } from './runtime.ts'
import { time, type EventView, type Page, type StepView } from './views.ts'

async function stepsAfter(
  sql: Sql,
  runId: string,
  after: number,
  limit: number,
): Promise<StepView[]> {
  const rows = await sql.all<Row<StepRecord, 'detail'>>(
    `SELECT seq, name, attempt, outcome, started_at AS "startedAt", ended_at AS "endedAt", detail
     FROM steps WHERE run_id = ? AND seq > ? ORDER BY seq LIMIT ?`,
    [runId, after, limit],
  )
  return rows.map((row) => ({
    ...row,
    startedAt: time(row.startedAt),
    endedAt: time(row.endedAt),
    detail: fromJson(row.detail ?? '{}'),
  }))
}

export function listSteps(runtime: Runtime, ref: RunRef, query: SeqQuery): Promise<Page<StepView>> {
  const { cursor = 0, limit = DEFAULT_LIMIT } = query
  return inspect(runtime, async (sql) => {
    const { id } = await findRun(sql, ref)
    return pageOf(await stepsAfter(sql, id, cursor, limit + 1), limit, ({ seq }) => seq)
  })
}

export function getStep(runtime: Runtime, ref: RunRef, seq: number): Promise<StepView> {
  return inspect(runtime, async (sql) => findStep(sql, await findRun(sql, ref), seq))
}

export async function findStep(sql: Sql, { id, stepCount }: Run, seq: number): Promise<StepView> {
  const exists = Number.isInteger(seq) && seq >= 1 && seq <= stepCount
  const [step] = exists ? await stepsAfter(sql, id, seq - 1, 1) : []
  if (step) return step
  throw new RequestError('not_found', `There is no such step: the run has ${stepCount}.`)
}

/** With `wait`, answers as soon as there is an event, or the run has ended and there will be none. */
export async function listEvents(
  runtime: Runtime,
  ref: RunRef,
  query: EventsQuery,
  signal: AbortSignal,
): Promise<Page<EventView>> {
  const { cursor = 0, after = cursor, limit = DEFAULT_LIMIT, wait = 0 } = query
  const look = () =>
    inspect(runtime, async (sql): Promise<Look<Page<EventView>>> => {
      const run = await findRun(sql, ref)
      const page = pageOf(await readEvents(sql, run.id, after, limit + 1), limit, ({ seq }) => seq)
      const items: EventView[] = []
      for (const event of page.items) items.push(await eventView(sql, run, event))
      return {
        value: { ...page, items },
        done: items.length > 0 || run.outcome !== null,
        topics: [],
      }
    })
  return (await runtime.listeners.until(look, { seconds: wait, signal }, topic.events(ref.id)))
    .value
}

async function eventView(
  sql: Sql,
  { sessionId }: Run,
  { seq, type, at, data }: Event,
): Promise<EventView> {
  const { entry: reference, ...fields } = data
  const view = { seq, type, at: time(at), ...fields }
  if (typeof reference !== 'number') return view
  const [entry] = typed(await readEntries(sql, sessionId, 'seq = ?', [reference]))
  const read = data.kind === 'reasoning' ? replyReasoning : replyText
  return { ...view, text: entry?.kind === 'assistant' ? read(entry.body.reply) : '' }
}
