// What the store holds, and how one record of each kind is read.
import type { Sql } from './db.ts'

/** The engine stores `agent` and `mode` for listing, and never reads them. */
interface Labels {
  agent: string
  mode: string
}

/** One journal, one mailbox and one queue of runs, of which at most one is active. */
export interface Session extends Labels {
  id: string
  data: object
  activeRunId: string | null
  createdAt: number
  updatedAt: number
}

export type NewSession = Pick<Session, 'id' | 'agent' | 'mode' | 'data'>

export type Outcome =
  | { status: 'completed'; output: unknown }
  | { status: 'failed'; error: { code: string; message: string } }
  | { status: 'cancelled' }

/** `pending` is ready for a slot, or queued behind its session's active run. */
export type Status = 'pending' | 'running' | 'waiting' | Outcome['status']

export interface Wait {
  id: string
  reason: string
  detail: Record<string, unknown>
  /** Any signal of these names ends the wait. */
  signals: string[]
  until: number | null
  /** It will not, or may not, end without a person. */
  person: boolean
}

/** Where a run stands in its workflow. */
export interface Position {
  step: string
  state: unknown
  /** 1 on entering a step, and one more for each interruption of it or wait on it. */
  attempt: number
  interrupted: boolean
  /** An interrupted attempt was on another node. It is stored as an `interrupted` of 2. */
  displaced: boolean
  /** Interruptions of this step in a row that count towards a crash loop. */
  crashes: number
  stepCount: number
  activeMs: number
}

export interface Run extends Labels, Position {
  id: string
  sessionId: string
  parentId: string | null
  rootId: string
  workflow: string
  priority: number
  /** Someone is waiting for it, so it never queues behind runs that are not urgent. */
  urgent: boolean
  status: Status
  /** What an operator asked for, and the run has yet to act on. */
  request: 'pause' | 'cancel' | null
  /** From when it should be advanced. A running run stays due, which is how a restart finds it. */
  dueAt: number | null
  /** Raised by every claim and checked by every commit. */
  epoch: number
  /** Names the claim that raised it: if the store loses a claim, its epoch is given out again. */
  claimId: string | null
  waiting: Wait | null
  outcome: Outcome | null
  enteredAt: number
  createdAt: number
  startedAt: number | null
  endedAt: number | null
}

type Identity = 'id' | 'sessionId' | 'parentId' | 'rootId' | 'agent' | 'mode' | 'workflow'

export interface NewRun extends Pick<Run, Identity | 'priority' | 'urgent' | 'step' | 'state'> {
  input: unknown
  tags: string[]
}

/** Without a run, whichever run of the session is active, now or later. */
export interface Address {
  sessionId: string
  runId: string | null
}

export interface Signal {
  seq: number
  runId: string | null
  name: string
  payload: unknown
}

export interface StepRecord {
  seq: number
  name: string
  attempt: number
  outcome: 'ok' | 'failed' | 'waiting' | 'interrupted' | 'stopped' | 'cancelled'
  startedAt: number
  endedAt: number
  detail: Record<string, unknown> | null
}

/** A record as SQL returns it: the named fields are still JSON text. */
export type Row<Record, Json extends keyof Record> = Omit<Record, Json> & {
  [Field in Json]: string | null
}

export function fromJson<T>(text: string | null): T {
  return (text === null ? null : JSON.parse(text)) as T
}

export function toJson(value: unknown): string | null {
  return value === null ? null : JSON.stringify(value)
}

export const RUN_COLUMNS = `runs.id, session_id AS "sessionId", parent_id AS "parentId",
  root_id AS "rootId", workflow, agent, mode, priority, urgent, status, request, due_at AS "dueAt",
  epoch, claim_id AS "claimId", step, attempt, interrupted, crashes, step_count AS "stepCount",
  active_ms AS "activeMs", entered_at AS "enteredAt", created_at AS "createdAt",
  started_at AS "startedAt", ended_at AS "endedAt", waiting, state, outcome`

export type RunRow = Row<Omit<Run, 'displaced'>, 'state' | 'waiting' | 'outcome'>

export function toRun(row: RunRow): Run {
  return {
    ...row,
    urgent: Boolean(row.urgent),
    interrupted: Boolean(row.interrupted),
    displaced: Number(row.interrupted) === 2,
    state: fromJson(row.state),
    waiting: fromJson(row.waiting),
    outcome: fromJson(row.outcome),
  }
}

const RUN_BY_ID = `SELECT ${RUN_COLUMNS} FROM runs WHERE id = ?`

export async function readRun(sql: Sql, id: string): Promise<Run | undefined> {
  const row = await sql.get<RunRow>(RUN_BY_ID, [id])
  return row && toRun(row)
}

export const SESSION_COLUMNS = `id, agent, mode, data, active_run_id AS "activeRunId",
  created_at AS "createdAt", updated_at AS "updatedAt"`

export type SessionRow = Row<Session, 'data'>

export function toSession(row: SessionRow): Session {
  return { ...row, data: fromJson(row.data) }
}

export async function readSession(sql: Sql, id: string): Promise<Session | undefined> {
  const row = await sql.get<SessionRow>(`SELECT ${SESSION_COLUMNS} FROM sessions WHERE id = ?`, [
    id,
  ])
  return row && toSession(row)
}

export async function readMailbox(sql: Sql, sessionId: string, names: string[]): Promise<Signal[]> {
  const rows = await sql.all<Row<Signal, 'payload'>>(
    `SELECT seq, run_id AS "runId", name, payload FROM signals
     WHERE session_id = ? AND name IN (${names.map(() => '?').join(', ')}) ORDER BY seq`,
    [sessionId, ...names],
  )
  return rows.map((row) => ({ ...row, payload: fromJson(row.payload) }))
}

export async function readMeter(sql: Sql, name: string): Promise<number> {
  const row = await sql.get<{ amount: number | null }>(
    'SELECT SUM(amount) AS amount FROM meters WHERE name = ?',
    [name],
  )
  return row?.amount ?? 0
}
