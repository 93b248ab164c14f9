// The primitives that every write is made of.
//
// Lock order: a run is read or changed only after its session's row is locked. A signal and a wait
// therefore never overlap, and whichever comes second sees the first. Without that, on a database
// with more than one writer, a run could fall asleep on a signal that had just arrived.
//
// Among sessions, a transaction waits only for one whose id is lower than all that it holds, so no
// two can wait for each other. That is the way from a child to its parent. Any other session is
// taken only if it is free. If it is not, the driver runs the body again, and this time all the
// sessions that it wanted are locked first, in order.
import { Counts } from './counts.ts'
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

type Standing = Pick<Run, 'status' | 'request' | 'dueAt' | 'waiting' | 'outcome'> &
  Pick<Run, 'startedAt' | 'endedAt' | 'epoch' | 'claimId'>

const LOCK_SESSION = `SELECT ${SESSION_COLUMNS} FROM sessions WHERE id = ? FOR UPDATE`
const LOCK_FREE_SESSION = `${LOCK_SESSION} NOWAIT`
const SESSION_OF_RUN = 'SELECT session_id AS id FROM runs WHERE id = ?'

export class Transaction {
  readonly sql: Sql
  readonly now: number
  /** Runs whose standing changed, as they now are: announced once the transaction has committed. */
  readonly changed = new Map<string, Run>()
  /** Runs that have new events. */
  readonly published = new Set<string>()
  readonly counts = new Counts()
  /** The sessions that it has asked for, whether it got them or not. */
  readonly #wanted = new Set<string>()
  #lowest: string | undefined

  constructor(sql: Sql, now: number) {
    this.sql = sql
    this.now = now
  }

  /** `earlier` is an attempt at the same body that the driver rolled back. */
  async perform<T>(body: (tx: Transaction) => Promise<T>, earlier?: Transaction): Promise<T> {
    if (earlier) for (const id of [...earlier.#wanted].sort().reverse()) await this.lockSession(id)
    const value = await body(this)
    await this.counts.save(this.sql)
    return value
  }

  async lockSession(id: string): Promise<Session | undefined> {
    const statement = this.locking(id) ? LOCK_SESSION : LOCK_FREE_SESSION
    const row = await this.sql.get<SessionRow>(statement, [id])
    return row && toSession(row)
  }

  /** Notes that a session is about to be locked, and says whether the order lets us wait for it. */
  locking(sessionId: string): boolean {
    const inOrder = this.#lowest === undefined || sessionId <= this.#lowest
    if (inOrder) this.#lowest = sessionId
    this.#wanted.add(sessionId)
    return inOrder
  }

  /** For a caller that needs the lock and not the row. */
  async ensureLocked(sessionId: string): Promise<void> {
    if (!this.#wanted.has(sessionId)) await this.lockSession(sessionId)
  }

  async lockRun(id: string): Promise<{ run: Run; session: Session } | undefined> {
    const sessionId = (await this.sql.get<{ id: string }>(SESSION_OF_RUN, [id]))?.id
    const session = sessionId === undefined ? undefined : await this.lockSession(sessionId)
    const run = session && (await readRun(this.sql, id))
    return run && { run, session }
  }

  /** Changes where a locked run stands with the dispatcher and with those who watch it. */
  async update(before: Run, changes: Partial<Standing>): Promise<Run> {
    const run = { ...before, ...changes }
    await this.sql.run(
      `UPDATE runs SET status = ?, request = ?, due_at = ?, waiting = ?, outcome = ?,
         started_at = ?, ended_at = ?, epoch = ?, claim_id = ?, needs_person = ? WHERE id = ?`,
      [
        run.status,
        run.request,
        run.dueAt,
        toJson(run.waiting),
        toJson(run.outcome),
        run.startedAt,
        run.endedAt,
        run.epoch,
        run.claimId,
        Number(run.waiting?.person ?? false),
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
