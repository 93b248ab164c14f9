// One advance takes a claimed run as far as it can go: to a wait, to its end, or to a shutdown.
//
// Steps that only read the store share a commit with their neighbours. Everything is committed
// before a step that reaches outside, and synced if that step changes the world.
import { halt, type Claim } from './claim.ts'
import type { Clock } from './clock.ts'
import { StorageError, type Durability } from './db.ts'
import { assertSmall, type Draft } from './draft.ts'
import type { NewEvent } from './events.ts'
import { finish, park } from './lifecycle.ts'
import { LiveEvents } from './live-events.ts'
import type { Outcome, Run, Session } from './records.ts'
import { stepContext, type Readers } from './step-context.ts'
import type { Transaction } from './transaction.ts'
import type { Reach, StepResult, Workflow } from './workflow.ts'

const SHUTDOWN_GRACE_MS = 30_000

export interface AdvanceHost extends Readers {
  clock: Clock
  write<T>(body: (tx: Transaction) => Promise<T>, durability: Durability): Promise<T>
  /** Tries until the store takes it. If a commit fails, the commit is retried, never the step. */
  persist<T>(body: (tx: Transaction) => Promise<T>, durability: Durability): Promise<T>
  report(error: unknown): void
}

/** What a commit does with the locked run, once the draft is saved, to give up the claim. */
type Parting = (tx: Transaction, run: Run) => Promise<unknown>

export class Advance {
  readonly #host: AdvanceHost
  readonly #workflow: Workflow<unknown>
  readonly #run: Run
  readonly #draft: Draft
  #session: Session
  #request: Run['request']
  #stopping = false
  #resumed = true
  #current: { reach: Reach; abort(): void } | undefined
  #endGrace: (() => void) | undefined

  constructor(host: AdvanceHost, workflow: Workflow<unknown>, { run, session, draft }: Claim) {
    this.#host = host
    this.#workflow = workflow
    this.#run = run
    this.#draft = draft
    this.#session = session
    this.#request = run.request
  }

  /** Returns false if another claim took the run over. Nothing since the last commit is then kept. */
  async proceed(): Promise<boolean> {
    for (;;) {
      const { step, state, interrupted } = this.#draft.position
      const reach = stepOf(this.#workflow, step).reach(state)
      if (reach !== 'store' && !(await this.#declare(reach))) return false

      if (this.#request === 'cancel' && step !== 'close') {
        this.#close({ status: 'cancelled' })
        continue
      }
      if (this.#request === 'pause' && step !== 'close') return this.#part(this.#pause)
      if (this.#stopping && reach !== 'store') return this.#part((tx, run) => tx.wake(run))

      const parting = await this.#attempt(reach)
      if (parting) return this.#part(parting)
      // Committed alone, so that if the process dies again, the blame goes to the right step.
      if (interrupted && !(await this.#commit({ sync: false }))) return false
    }
  }

  /** The run was cancelled: the step under way is aborted, and the run goes to `close`. */
  cancel(): void {
    this.#request = 'cancel'
    if (this.#draft.position.step !== 'close') this.#current?.abort()
  }

  /** The process is stopping: the run stays resumable, and what outlives the process runs on. */
  stop(): void {
    this.#stopping = true
    const { clock } = this.#host
    const current = this.#current
    if (current?.reach === 'lasting') {
      this.#endGrace ??= clock.at(clock.now() + SHUTDOWN_GRACE_MS, () => current.abort())
    } else if (current?.reach !== 'store') {
      current?.abort()
    }
  }

  /** Runs the present step, and returns how to part with the run if it cannot go straight on. */
  async #attempt(reach: Reach): Promise<Parting | undefined> {
    const draft = this.#draft
    const { clock } = this.#host
    const startedAt = clock.now()
    let result: StepResult<unknown> | undefined
    try {
      result = await this.#runStep(reach)
      if (result) assertSmall(result.state)
    } catch (error) {
      if (error instanceof StorageError) throw error
      return this.#fail(error, startedAt)
    }
    if (!result) {
      draft.note(this.#request === 'cancel' ? 'cancelled' : 'stopped', startedAt, clock.now())
      draft.interrupt()
      if (this.#request === 'cancel' && !this.#stopping) this.#close({ status: 'cancelled' })
      return this.#stopping ? (tx, run) => tx.wake(run) : undefined
    }
    draft.record(result, startedAt, clock.now())
    return partingFor(result, `${this.#run.id}-${draft.position.stepCount}`)
  }

  /** Resolves to nothing once aborted, without waiting for a step that ignores its signal. */
  async #runStep(reach: Reach): Promise<StepResult<unknown> | undefined> {
    const { step, state } = this.#draft.position
    const controller = new AbortController()
    let live: LiveEvents | undefined
    const context = stepContext(this.#host, this.#draft, {
      run: this.#run,
      session: this.#session,
      clock: this.#host.clock,
      resumed: this.#resumed,
      publish: (event) => (live ??= this.#liveEvents()).publish(event),
      controller,
    })
    this.#resumed = false
    try {
      return await new Promise((resolve, reject) => {
        const abort = () => {
          resolve(undefined)
          controller.abort()
        }
        this.#current = { reach, abort }
        stepOf(this.#workflow, step).run(state, context).then(resolve, reject)
      })
    } finally {
      this.#current = undefined
      this.#endGrace?.()
      if (live) for (const event of await live.close()) this.#draft.publish(event)
    }
  }

  #liveEvents(): LiveEvents {
    const write = async (tx: Transaction, events: NewEvent[]) => {
      if (await this.#lock(tx)) for (const event of events) await tx.publish(this.#run.id, event)
    }
    return new LiveEvents(this.#host.clock, (events) =>
      this.#host.write((tx) => write(tx, events), { sync: false }).catch(() => {}),
    )
  }

  /** A step that throws has met a bug. That fails its run, and nothing else. */
  #fail(cause: unknown, startedAt: number): Parting | undefined {
    this.#host.report(cause)
    const { step } = this.#draft.position
    const message = `Step ${step} failed: ${cause instanceof Error ? cause.message : String(cause)}`
    const error = { code: 'internal_error', message: message.slice(0, 2000) }
    this.#draft.note('failed', startedAt, this.#host.clock.now(), { error: error.message })
    if (step === 'close') return (tx, run) => finish(tx, run, { status: 'failed', error })
    this.#close({ status: 'failed', error })
    return undefined
  }

  #close(outcome: Outcome): void {
    this.#draft.enter('close', this.#workflow.closing(this.#draft.position.state, outcome))
  }

  readonly #pause: Parting = (tx, run) =>
    run.request === 'pause' ? park(tx, run, halt(run.id, this.#draft, 'paused')) : tx.wake(run)

  /** Stores the intent to run a step that reaches outside. */
  async #declare(reach: Reach): Promise<boolean> {
    const sync = reach !== 'repeatable'
    return (this.#draft.empty && !sync) || this.#commit({ sync })
  }

  #part(parting: Parting): Promise<boolean> {
    return this.#commit({ sync: true }, parting)
  }

  async #commit(durability: Durability, parting?: Parting): Promise<boolean> {
    const locked = await this.#host.persist(async (tx) => {
      const current = await this.#lock(tx)
      if (!current) return undefined
      await this.#draft.save(tx)
      await parting?.(tx, tx.changed.get(current.run.id) ?? current.run)
      return current
    }, durability)
    if (!locked) return false
    this.#draft.markSaved()
    this.#session = locked.session
    // A cancel may have been announced while the commit waited for its sync.
    if (this.#request !== 'cancel') this.#request = locked.run.request
    return true
  }

  /** The fence: nothing, once another claim has raised the epoch. */
  async #lock(tx: Transaction): Promise<{ run: Run; session: Session } | undefined> {
    const locked = await tx.lockRun(this.#run.id, this.#run.sessionId)
    return locked?.run.epoch === this.#run.epoch ? locked : undefined
  }
}

export function stepOf(workflow: Workflow<unknown>, name: string) {
  const step = workflow.steps[name]
  if (!step) throw new Error(`The workflow has no step named ${name}`)
  return step
}

function partingFor(result: StepResult<unknown>, waitId: string): Parting | undefined {
  if (result.kind === 'next') return undefined
  if (result.kind === 'end') return (tx, run) => finish(tx, run, result.outcome)
  const wait = { id: waitId, detail: {}, signals: [], until: null, person: false, ...result.wait }
  return (tx, run) => park(tx, run, wait)
}
