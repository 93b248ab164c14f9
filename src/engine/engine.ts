// The engine's front: it runs transactions, tells the dispatcher and any watchers what they
// changed, and keeps track of the advances under way in this process.
import { randomUUID } from 'node:crypto'
import { EventEmitter } from 'node:events'
import { Advance, type AdvanceHost } from './advance.ts'
import { claim, claimPrefix, type Claimant } from './claim.ts'
import type { Clock } from './clock.ts'
import type { Db, Durability } from './db.ts'
import {
  dueOf,
  type Changes,
  type Dispatcher,
  type DispatcherHost,
  type Due,
} from './dispatcher.ts'
import { Documents } from './documents.ts'
import { Journals } from './journals.ts'
import { readRun, type Run, type StepRecord } from './records.ts'
import { Retries } from './retries.ts'
import type { Readers } from './step-context.ts'
import { Transaction } from './transaction.ts'
import { stepOf, type Workflow } from './workflow.ts'

export interface EngineOptions {
  db: Db
  clock: Clock
  /** Names this machine, where there are several. */
  node?: string
  workflows: Record<string, Workflow<unknown>>
  dispatcher(host: DispatcherHost): Dispatcher
  /** Told of what no caller is there to hear: a bug in a step, a store that refuses a commit. */
  report(this: void, error: unknown): void
}

/** A run that this process is advancing. */
interface Underway {
  advance?: Advance
  /** A cancel can be announced before the claim is. */
  cancelled?: boolean
  /** Wakes that came meanwhile. They are passed on afterwards, so that they hold no slot. */
  wakes: Due[]
  /** The run may be left due with no commit of ours to say so, and is looked at afterwards. */
  unsure?: boolean
}

export class Engine implements AdvanceHost, DispatcherHost {
  readonly db: Db
  readonly clock: Clock
  readonly documents: Documents
  /** For steps. A read that failed would take with it the results that are not yet committed. */
  readonly readers: Readers
  readonly report: (error: unknown) => void
  /** After a commit changed a run's standing, or added events or steps. Hints only: read the store. */
  readonly changes = new EventEmitter<Changes>()
  readonly #workflows: EngineOptions['workflows']
  readonly #node: string | undefined
  readonly #dispatcher: Dispatcher
  readonly #underway = new Map<string, Underway>()
  readonly #journals: Journals
  readonly #retries: Retries
  /** All that a stop waits for. */
  readonly #work = new Set<Promise<void>>()
  #stopping = false

  constructor(options: EngineOptions) {
    this.db = options.db
    this.clock = options.clock
    this.documents = new Documents(options.db)
    this.report = options.report
    this.#workflows = options.workflows
    this.#node = options.node
    this.#retries = new Retries(options.clock, options.report)
    this.readers = {
      db: { read: (body, how) => this.#retries.untilDone(() => this.db.read(body, how)) },
      documents: { read: (...what) => this.#retries.untilDone(() => this.documents.read(...what)) },
    }
    this.#journals = new Journals(this.readers.db)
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
    this.#retries.stop()
    for (const work of this.#work) await work
    await this.#dispatcher.close?.()
  }

  /** Has the run looked at. In a process that advances only what it is asked to, that is asking. */
  wake({ id, rootId, priority, urgent }: Run): void {
    this.#dispatcher.wake({ id, rootId, priority, urgent, dueAt: 0 })
  }

  /** The session has been deleted, and one with its id may be opened again. */
  forget(sessionId: string): void {
    this.#journals.forget(sessionId)
  }

  async write<T>(body: (tx: Transaction) => Promise<T>, durability: Durability): Promise<T> {
    let latest: Transaction | undefined
    let performed: Transaction | undefined
    const value = await this.db
      .write(async (sql) => {
        const earlier = latest
        latest = new Transaction(sql, this.clock.now())
        const result = await latest.perform(body, earlier)
        if (this.#dispatcher.record) await this.#dispatcher.record(latest)
        performed = latest
        return result
      }, durability)
      .catch((error: unknown) => {
        if (performed) void this.#track(this.#resolveDoubt(performed))
        throw error
      })
    for (const run of performed?.changed.values() ?? []) {
      this.#dispatch(run)
      this.#announce(run)
    }
    for (const runId of performed?.published ?? []) this.#announceEvents(runId)
    return value
  }

  /** The body must be able to tell that an earlier attempt at it was kept after all. */
  persist<T>(body: (tx: Transaction) => Promise<T>, durability: Durability): Promise<T> {
    return this.#retries.untilDone(() => this.write(body, durability))
  }

  advance(runId: string): Promise<void> {
    const earlier = this.#underway.get(runId)
    if (earlier) earlier.unsure = true
    if (earlier || this.#stopping) return Promise.resolve()
    const underway: Underway = { wakes: [] }
    this.#underway.set(runId, underway)
    return this.#track(this.#seeThrough(runId, underway))
  }

  refresh(runId: string): Promise<void> {
    const look = async () => {
      const run = await this.#look(runId)
      if (!run) return
      if (run.status !== 'running') this.#dispatch(run)
      this.#announce(run)
      this.#announceEvents(runId)
    }
    return this.#track(look())
  }

  /** For a workflow of a room above the one that made the engine. Call it before `start`. */
  register(name: string, workflow: Workflow<unknown>): void {
    this.#workflows[name] = workflow
  }

  /** `run` is as it was claimed. */
  announceSteps(run: Run, steps: StepRecord[]): void {
    if (steps.length > 0) this.#tell(() => this.changes.emit('steps', run, steps))
  }

  workflowOf(run: Run): Workflow<unknown> {
    const workflow = this.#workflows[run.workflow]
    if (!workflow) throw new Error(`Run ${run.id} has the unknown workflow ${run.workflow}`)
    return workflow
  }

  async #seeThrough(runId: string, underway: Underway): Promise<void> {
    let failed = false
    try {
      await this.#claimAndProceed(runId, underway)
    } catch (error) {
      // To the store this is a crash: the next claim counts it, and three of them park the run.
      failed = true
      this.report(error)
      await this.#retries.pause()
    }
    this.#underway.delete(runId)
    for (const due of underway.wakes) this.#dispatcher.wake(due)
    const run = failed || underway.unsure ? await this.#look(runId) : undefined
    // Unless we dropped it, a run that is running is in other hands.
    if (run && (failed || run.status !== 'running')) this.#dispatch(run)
  }

  async #claimAndProceed(runId: string, underway: Underway): Promise<void> {
    const claimant: Claimant = {
      id: claimPrefix(this.#node) + randomUUID(),
      node: this.#node,
      isDetached: (run) => this.#isDetached(run),
      journalOf: (session, length) => this.#journals.take(session, length),
    }
    const claimed = await this.persist((tx) => claim(tx, runId, claimant), { sync: false })
    if (claimed === 'early') underway.unsure = true
    if (claimed === 'early' || !claimed) return
    this.announceSteps(claimed.run, claimed.saved)
    const advance = (underway.advance = new Advance(this, claimed))
    if (underway.cancelled) advance.notice({ ...claimed.run, request: 'cancel' })
    if (this.#stopping) advance.stop()
    if (!(await advance.proceed())) return
    // After a run that nobody sat waiting for, its session seldom has another.
    const { run, session, draft } = claimed
    if (run.urgent || draft.position.step !== 'close') this.#journals.keep(session, draft.journal)
  }

  /** If there is no telling, the advance meets the same fault and reports it. The claim counts it. */
  #isDetached(run: Run): boolean {
    try {
      return stepOf(this.workflowOf(run), run.step).reach(run.state) === 'detached'
    } catch {
      return false
    }
  }

  /** A commit that failed may have been kept, and then the runs that it woke must not be left. */
  async #resolveDoubt({ changed, published }: Transaction): Promise<void> {
    await this.#retries.pause()
    for (const runId of new Set([...changed.keys(), ...published])) await this.refresh(runId)
  }

  async #look(runId: string): Promise<Run | undefined> {
    if (this.#stopping) return undefined
    return this.readers.db.read((sql) => readRun(sql, runId), { sync: true })
  }

  #track(work: Promise<void>): Promise<void> {
    const tracked: Promise<void> = work
      .catch(this.report)
      .then(() => void this.#work.delete(tracked))
    this.#work.add(tracked)
    return tracked
  }

  #dispatch(run: Run): void {
    const due = dueOf(run)
    if (!due) return
    const underway = this.#underway.get(run.id)
    if (!underway) this.#dispatcher.wake(due)
    else if (run.status !== 'running') underway.wakes.push(due)
  }

  #announce(run: Run): void {
    const underway = this.#underway.get(run.id)
    if (underway && run.request === 'cancel') underway.cancelled = true
    underway?.advance?.notice(run)
    this.#tell(() => this.changes.emit('run', run))
  }

  #announceEvents(runId: string): void {
    this.#tell(() => this.changes.emit('events', runId))
  }

  /** A listener's bug must not make a commit look as if it had failed. */
  #tell(emit: () => void): void {
    try {
      emit()
    } catch (error) {
      this.report(error)
    }
  }
}
