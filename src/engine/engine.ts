// The engine's front: it runs transactions, tells the dispatcher and any watchers what they
// changed, and keeps track of the advances under way in this process.
import { EventEmitter } from 'node:events'
import { LRUCache } from 'lru-cache'
import { Advance, stepOf, type AdvanceHost } from './advance.ts'
import { claim } from './claim.ts'
import { delay, type Clock } from './clock.ts'
import { StorageError, type Db, type Durability } from './db.ts'
import type { Dispatcher, DispatcherHost, Due } from './dispatcher.ts'
import { Documents } from './documents.ts'
import { Journal } from './journal.ts'
import type { Run } from './records.ts'
import { Transaction } from './transaction.ts'
import type { Workflow } from './workflow.ts'

const RETRY_MS = 1000

export interface EngineOptions {
  db: Db
  clock: Clock
  workflows: Record<string, Workflow<unknown>>
  dispatcher(host: DispatcherHost): Dispatcher
  /** Told of what no caller is there to hear: a bug in a step, a store that refuses a commit. */
  report(this: void, error: unknown): void
}

/** A run that this process is advancing. */
interface Underway {
  advance?: Advance
  cancelled?: boolean
  /** Wakes that came meanwhile. They are passed on afterwards, so that they hold no slot. */
  wakes: Due[]
  done?: Promise<void>
}

export class Engine implements AdvanceHost, DispatcherHost {
  readonly db: Db
  readonly clock: Clock
  readonly documents: Documents
  readonly report: (error: unknown) => void
  /** After a commit changed a run's standing or added to its events. Hints only: read the store. */
  readonly changes = new EventEmitter<{ run: [Run]; events: [runId: string] }>()
  readonly #workflows: EngineOptions['workflows']
  readonly #dispatcher: Dispatcher
  readonly #underway = new Map<string, Underway>()
  /** Steps hang what they derive from a journal on the object, so it is kept between advances. */
  readonly #journals = new LRUCache<string, Journal>({ max: 128, maxSize: 8 * 2 ** 20 })
  #stopping = false

  constructor(options: EngineOptions) {
    this.db = options.db
    this.clock = options.clock
    this.documents = new Documents(options.db)
    this.report = options.report
    this.#workflows = options.workflows
    this.#dispatcher = options.dispatcher(this)
  }

  start(): Promise<void> {
    return this.#dispatcher.start()
  }

  /** Resolves when every run under way has parked, ended or been left resumable. */
  async stop(): Promise<void> {
    this.#stopping = true
    this.#dispatcher.stop()
    for (const { advance } of this.#underway.values()) advance?.stop()
    for (const { done } of this.#underway.values()) await done
  }

  /** Has the run looked at. In a process that advances only what it is asked to, that is asking. */
  wake({ id, rootId, priority, urgent }: Run): void {
    this.#dispatcher.wake({ id, rootId, priority, urgent, dueAt: 0 })
  }

  /** The session has been deleted, and one with its id may be opened again. */
  forget(sessionId: string): void {
    this.#journals.delete(sessionId)
  }

  async write<T>(body: (tx: Transaction) => Promise<T>, durability: Durability): Promise<T> {
    const { value, changed, published } = await this.db.write(async (sql) => {
      const tx = new Transaction(sql, this.clock.now())
      return { value: await body(tx), changed: tx.changed, published: tx.published }
    }, durability)
    for (const run of changed.values()) this.#announce(run)
    for (const runId of published) this.changes.emit('events', runId)
    return value
  }

  async persist<T>(body: (tx: Transaction) => Promise<T>, durability: Durability): Promise<T> {
    for (let failures = 0; ; failures++) {
      try {
        return await this.write(body, durability)
      } catch (error) {
        if (!(error instanceof StorageError) || this.#stopping) throw error
        if (failures === 0) this.report(error)
        await delay(this.clock, RETRY_MS)
      }
    }
  }

  advance(runId: string): Promise<void> {
    if (this.#underway.has(runId) || this.#stopping) return Promise.resolve()
    const underway: Underway = { wakes: [] }
    this.#underway.set(runId, underway)
    underway.done = this.#claimAndProceed(runId, underway)
      .catch(async (error) => {
        // To the store this is a crash: the next claim counts it, and three of them park the run.
        this.report(error)
        if (!this.#stopping) await delay(this.clock, RETRY_MS)
        underway.wakes.push({ id: runId, rootId: runId, priority: 0, urgent: false, dueAt: 0 })
      })
      .then(() => {
        this.#underway.delete(runId)
        for (const due of underway.wakes) this.#dispatcher.wake(due)
      })
    return underway.done
  }

  async #claimAndProceed(runId: string, underway: Underway): Promise<void> {
    const claimed = await this.persist((tx) => claim(tx, runId, this.#claimant), { sync: false })
    if (!claimed) return
    const advance = new Advance(this, this.#workflowOf(claimed.run), claimed)
    underway.advance = advance
    if (underway.cancelled) advance.cancel()
    if (this.#stopping) advance.stop()
    const { journal } = claimed.draft
    if (await advance.proceed()) {
      this.#journals.set(claimed.session.id, journal, { size: journal.weight })
    }
  }

  readonly #claimant = {
    reachOf: (run: Run) => stepOf(this.#workflowOf(run), run.step).reach(run.state),
    journalOf: (sessionId: string, length: number) => {
      const kept = this.#journals.get(sessionId)
      this.#journals.delete(sessionId)
      return kept?.length === length ? kept : new Journal(this.db, sessionId, length)
    },
  }

  #workflowOf(run: Run): Workflow<unknown> {
    const workflow = this.#workflows[run.workflow]
    if (!workflow) throw new Error(`Run ${run.id} has the unknown workflow ${run.workflow}`)
    return workflow
  }

  #announce(run: Run): void {
    const { id, rootId, priority, dueAt } = run
    const underway = this.#underway.get(id)
    if (underway && run.request === 'cancel') {
      underway.cancelled = true
      underway.advance?.cancel()
    }
    if (dueAt !== null) {
      // A cancel or a pause takes a moment, and should not wait for a slot.
      const due = { id, rootId, priority, dueAt, urgent: run.urgent || run.request !== null }
      if (!underway) this.#dispatcher.wake(due)
      else if (run.status !== 'running') underway.wakes.push(due)
    }
    this.changes.emit('run', run)
  }
}
