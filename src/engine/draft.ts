// What a claimed run has done since its last commit: history rows, effects, and where it now stands.
import type { Parameter, Sql } from './db.ts'
import type { Document } from './documents.ts'
import { apply, type OutwardEffect } from './effects.ts'
import type { NewEvent } from './events.ts'
import type { Journal } from './journal.ts'
import { toJson, type Position, type Run, type Session, type StepRecord } from './records.ts'
import type { Transaction } from './transaction.ts'
import type { Effect, StepResult } from './workflow.ts'

const MAX_STATE_CHARS = 16 * 1024
const MOST_MERGED_STEPS = 64
const UNTRIED = { attempt: 1, interrupted: false, displaced: false, crashes: 0 }

export class Draft {
  readonly journal: Journal
  readonly position: Position
  readonly #run: Run
  /** The latest state that was found small enough, so that it is written out once. */
  #checked: { state: unknown; json: string } | undefined
  #steps: StepRecord[] = []
  #effects: OutwardEffect[] = []
  #consumed: number[] = []
  readonly #events = new Map<unknown, NewEvent>()

  constructor(run: Run, journal: Journal) {
    this.#run = run
    this.journal = journal
    const { step, state, attempt, interrupted, displaced, crashes, stepCount, activeMs } = run
    this.position = { step, state, attempt, interrupted, displaced, crashes, stepCount, activeMs }
  }

  get empty(): boolean {
    return this.#steps.length === 0
  }

  /** Steps that only read the store could otherwise go on without a commit for ever. */
  get full(): boolean {
    return this.#steps.length >= MOST_MERGED_STEPS
  }

  /** The number of steps that the store has acknowledged. */
  get base(): number {
    return this.position.stepCount - this.#steps.length
  }

  /** A step returned. */
  record(result: StepResult<unknown>, startedAt: number, endedAt: number): void {
    const waiting = result.kind === 'wait'
    const detail = waiting ? { ...result.detail, waiting: result.wait.reason } : result.detail
    this.note(result.failed ? 'failed' : waiting ? 'waiting' : 'ok', startedAt, endedAt, detail)
    for (const effect of result.effects ?? []) this.#add(effect, endedAt)
    const { step, attempt } = this.position
    if (waiting && result.step === step) {
      // The step is not done, so an interruption that it was told of still stands.
      Object.assign(this.position, { state: result.state, attempt: attempt + 1, crashes: 0 })
    } else {
      this.enter(result.kind === 'end' ? step : result.step, result.state)
    }
  }

  /** Adds a history row for the present attempt. Time that was lost in a crash is not active time. */
  note(
    outcome: StepRecord['outcome'],
    startedAt: number,
    endedAt: number,
    detail?: Record<string, unknown>,
  ): void {
    const { step: name, attempt } = this.position
    const seq = ++this.position.stepCount
    this.#steps.push({ seq, name, attempt, outcome, startedAt, endedAt, detail: detail ?? null })
    if (outcome !== 'interrupted') this.position.activeMs += Math.max(0, endedAt - startedAt)
  }

  /** A state is rewritten by every commit, so whatever can grow belongs in the journal. */
  assertSmall(state: unknown): void {
    if (state === this.position.state) return
    const json = JSON.stringify(state)
    if (json.length > MAX_STATE_CHARS) {
      throw new Error(
        `The step left a state of ${json.length} characters; the limit is ${MAX_STATE_CHARS}`,
      )
    }
    this.#checked = { state, json }
  }

  enter(step: string, state: unknown): void {
    Object.assign(this.position, UNTRIED, { step, state })
  }

  /** The present attempt began and will never return: the next one is told so. */
  interrupt(): void {
    this.position.attempt += 1
    this.position.interrupted = true
  }

  publish(event: NewEvent): void {
    this.#events.delete(event.key)
    this.#events.set(event.key ?? event, event)
  }

  consumed(seq: number): boolean {
    return this.#consumed.includes(seq)
  }

  stored(hash: string): Document | undefined {
    for (const effect of this.#effects) {
      if (effect.kind === 'store' && effect.document.hash === hash) return effect.document
    }
    return undefined
  }

  amended(session: Session): Session {
    let { data } = session
    for (const effect of this.#effects) {
      if (effect.kind === 'amend' && effect.sessionId === session.id) {
        data = { ...data, ...effect.changes }
      }
    }
    return data === session.data ? session : { ...session, data }
  }

  counted(meter: string): number {
    let total = 0
    for (const effect of this.#effects) {
      if (effect.kind === 'count' && effect.meter === meter) total += effect.amount
    }
    return total
  }

  /** Writes everything, given that the run is locked and the claim still holds. */
  async save(tx: Transaction): Promise<void> {
    const { id, sessionId } = this.#run
    await this.#savePosition(tx.sql, tx.now)
    await insertSteps(tx.sql, id, this.#steps)
    await this.journal.save(tx.sql)
    for (const seq of this.#consumed) {
      await tx.sql.run('DELETE FROM signals WHERE session_id = ? AND seq = ?', [sessionId, seq])
    }
    for (const event of this.#events.values()) await tx.publish(id, event)
    for (const effect of this.#effects) await apply(tx, effect, sessionId)
  }

  /** Returns the history rows that were saved. */
  markSaved(): StepRecord[] {
    const steps = this.#steps
    this.journal.markSaved()
    this.#steps = []
    this.#effects = []
    this.#consumed = []
    this.#events.clear()
    return steps
  }

  #add(effect: Effect, at: number): void {
    if (effect.kind === 'append') this.journal.append(this.#run.id, at, effect.entry)
    else if (effect.kind === 'consume') this.#consumed.push(effect.seq)
    else if (effect.kind === 'publish') this.publish(effect.event)
    else this.#effects.push(effect)
  }

  async #savePosition(sql: Sql, now: number): Promise<void> {
    const { step, state, attempt, interrupted, displaced, crashes, stepCount, activeMs } =
      this.position
    await sql.run(
      `UPDATE runs SET step = ?, state = ?, attempt = ?, interrupted = ?, crashes = ?,
         step_count = ?, active_ms = ?, entered_at = ? WHERE id = ?`,
      [
        step,
        this.#checked && this.#checked.state === state ? this.#checked.json : JSON.stringify(state),
        attempt,
        displaced ? 2 : Number(interrupted),
        crashes,
        stepCount,
        activeMs,
        now,
        this.#run.id,
      ],
    )
  }
}

/** By the number of rows. */
const INSERT_STEPS: string[] = []

async function insertSteps(sql: Sql, runId: string, steps: StepRecord[]): Promise<void> {
  if (steps.length === 0) return
  const values: Parameter[] = []
  for (const { seq, name, attempt, outcome, startedAt, endedAt, detail } of steps) {
    values.push(runId, seq, name, attempt, outcome, startedAt, endedAt, toJson(detail))
  }
  const statement = (INSERT_STEPS[steps.length] ??=
    `INSERT INTO steps (run_id, seq, name, attempt, outcome, started_at, ended_at, detail)
     VALUES ${steps.map(() => '(?, ?, ?, ?, ?, ?, ?, ?)').join()}`)
  await sql.run(statement, values)
}
