// The primitives that every write is made of.
//
// Lock order: a run is read or changed only after its session's row is locked. A signal and a wait
// therefore never overlap, and whichever comes second sees the first. Without that, on a database
// with more than one writer, a run could fall asleep on a signal that had just arrived.
import type { Sql } from './db.ts'
import { insertEvent, type NewEvent } from './events.ts'
import {
  readRun,
  SESSION_COLUMNS,
  toJson,
  toSession,
  type Run,
  type Session,
  type SessionRow,
} from './records.ts'

type Standing = Pick<
  Run,
  'status' | 'request' | 'dueAt' | 'waiting' | 'outcome' | 'startedAt' | 'endedAt' | 'epoch'
>

const LOCK_SESSION = `SELECT ${SESSION_COLUMNS} FROM sessions WHERE id = ? FOR UPDATE`
const SESSION_OF_RUN = 'SELECT session_id AS id FROM runs WHERE id = ?'

export class Transaction {
  readonly sql: Sql
  readonly now: number
  /** Runs whose standing changed, as they now are: announced once the transaction has committed. */
  readonly changed = new Map<string, Run>()
  /** Runs that have new events. */
  readonly published = new Set<string>()

  constructor(sql: Sql, now: number) {
    this.sql = sql
    this.now = now
  }

  async lockSession(id: string): Promise<Session | undefined> {
    const row = await this.sql.get<SessionRow>(LOCK_SESSION, [id])
    return row && toSession(row)
  }

  /** Giving the run's session saves looking it up. */
  async lockRun(
    id: string,
    sessionId?: string,
  ): Promise<{ run: Run; session: Session } | undefined> {
    sessionId ??= (await this.sql.get<{ id: string }>(SESSION_OF_RUN, [id]))?.id
    const session = sessionId === undefined ? undefined : await this.lockSession(sessionId)
    const run = session && (await readRun(this.sql, id))
    return run && { run, session }
  }

  /** Changes where a locked run stands with the dispatcher and with those who watch it. */
  async update(before: Run, changes: Partial<Standing>): Promise<Run> {
    const run = { ...before, ...changes }
    await this.sql.run(
      `UPDATE runs SET status = ?, request = ?, due_at = ?, waiting = ?, outcome = ?,
         started_at = ?, ended_at = ?, epoch = ? WHERE id = ?`,
      [
        run.status,
        run.request,
        run.dueAt,
        toJson(run.waiting),
        toJson(run.outcome),
        run.startedAt,
        run.endedAt,
        run.epoch,
        run.id,
      ],
    )
    this.changed.set(run.id, run)
    if (run.status !== before.status) {
      const data = { status: run.status, reason: run.waiting?.reason }
      await this.publish(run.id, { type: 'status', data })
    }
    return run
  }

  async publish(runId: string, event: NewEvent): Promise<void> {
    await insertEvent(this.sql, runId, this.now, event)
    this.published.add(runId)
  }

  /** Makes a locked run, which is its session's active one, ready for a slot. */
  wake(run: Run, changes?: Partial<Standing>): Promise<Run> {
    return this.update(run, { status: 'pending', waiting: null, dueAt: this.now, ...changes })
  }
}
