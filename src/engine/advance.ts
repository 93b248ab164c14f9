// One advance takes a claimed run as far as it can go: to a wait, to its end, or to a shutdown.
//
// Steps that only read the store share a commit with their neighbours. Everything is committed
// before a step that reaches outside, and synced if that step changes the world.
import { isCrashLoop, lockClaimed, supersedes, type Claim } from './claim.ts'
import type { Clock } from './clock.ts'
import { StorageError, type Durability } from './db.ts'
import type { Draft } from './draft.ts'
import type { NewEvent } from './events.ts'
import { finish, halt, park } from './lifecycle.ts'
import { LiveEvents } from './live-events.ts'
import {
  fromJson,
  readRun,
  type Outcome,
  type Run,
  type Session,
  type StepRecord,
} from './records.ts'
import { stepContext, type Readers } from './step-context.ts'
import type { Transaction } from './transaction.ts'
import { stepOf, type Reach, type StepResult, type Workflow } from './workflow.ts'

const SHUTDOWN_GRACE_MS = 30_000

export interface AdvanceHost {
  clock: Clock
  readers: Readers
  workflowOf(run: Run): Workflow<unknown>
  write<T>(body: (tx: Transaction) => Promise<T>, durability: Durability): Promise<T>
  /** Tries until the store takes it. If a commit fails, the commit is retried, never the step. */
  persist<T>(body: (tx: Transaction) => Promise<T>, durability: Durability): Promise<T>
  announceSteps(run: Run, steps: StepRecord[]): void
  report(error: unknown): void
}

/** What a commit does with the locked run, once the draft is saved, to give up the claim. */
type Parting = (tx: Transaction, run: Run) => Promise<unknown>

export class Advance {
  readonly #host: AdvanceHost
  readonly #claim: Claim
  readonly #run: Run
  readonly #draft: Draft
  #session: Session
  #request: Run['request']
  #stopping = false
  #fenced = false
  #resumed = true
  #current: { reach: Reach; abort(): void } | undefined
  #endGrace: (() => void) | undefined

  constructor(host: AdvanceHost, claim: Claim) {
    this.#host = host
    this.#claim = claim
    this.#run = claim.run
    this.#draft = claim.draft
    this.#session = claim.session
    this.#request = claim.run.request
  }

  /** Returns false if another claim took the run over. Nothing since the last commit is then kept. */
  async proceed(): Promise<boolean> {
    const draft = this.#draft
    if (isCrashLoop(draft.position.crashes, this.#request)) {
      draft.position.crashes = 0
      return this.#part((tx, run) => halt(tx, run, 'crash_loop'))
    }
    while (!this.#fenced) {
      if (this.#heeds('cancel')) this.#close({ status: 'cancelled' })
      const { step, state, interrupted } = draft.position
      const reach = stepOf(this.#workflow, step).reach(state)
      const merges = reach === 'store' && !draft.full
      if (!merges && !(await this.#declare(reach))) return false

      if (this.#fenced || this.#heeds('cancel')) continue
      if (this.#heeds('pause')) return this.#part(pauseUnlessLifted)
      if (this.#stopping && !merges) return this.#part(leaveReady)

      const parting = await this.#attempt(reach)
      if (parting) return this.#part(parting)
      // Committed alone, so that if the process dies again, the blame goes to the right step.
      if (interrupted && !(await this.#commit({ sync: false }))) return false
    }
    return false
  }

  /** Aborts the step under way if the run, as it was committed, is cancelled or taken over. */
  notice(run: Run): void {
    if (run.request === 'cancel') this.#request = 'cancel'
    this.#fenced ||= supersedes(run, this.#run)
    if (this.#fenced || this.#heeds('cancel')) this.#current?.abort()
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

  get #workflow(): Workflow<unknown> {
    return this.#host.workflowOf(this.#run)
  }

  /** A run that is closing is neither cancelled again nor paused. */
  #heeds(request: 'cancel' | 'pause'): boolean {
    return this.#request === request && this.#draft.position.step !== 'close'
  }

  /** Runs the present step, and returns how to part with the run if it cannot go straight on. */
  async #attempt(reach: Reach): Promise<Parting | undefined> {
    const draft = this.#draft
    const { clock } = this.#host
    const startedAt = clock.now()
    let result: StepResult<unknown> | undefined
    try {
      result = await this.#runStep(reach)
      if (result) assertLawful(this.#workflow, draft, result)
    } catch (error) {
      if (error instanceof StorageError) throw error
      return this.#fail(error, startedAt)
    }
    if (!result) {
      draft.note(this.#request === 'cancel' ? 'cancelled' : 'stopped', startedAt, clock.now())
      draft.interrupt()
      return this.#stopping ? leaveReady : undefined
    }
    draft.record(result, startedAt, clock.now())
    return partingFor(result, `${this.#run.id}-${draft.position.stepCount}`)
  }

  /** Resolves to nothing once aborted, without waiting for a step that ignores its signal. */
  async #runStep(reach: Reach): Promise<StepResult<unknown> | undefined> {
    const { step, state } = this.#draft.position
    const controller = new AbortController()
    let live: LiveEvents | undefined
    const context = stepContext(this.#host.readers, this.#draft, {
      run: this.#run,
      session: this.#session,
      clock: this.#host.clock,
      resumed: this.#resumed,
      publish: (event) => (live ??= this.#liveEvents()).publish(event),
      signal: controller.signal,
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
      if (!(await lockClaimed(tx, this.#claim))) return
      for (const event of events) await tx.publish(this.#run.id, event)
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

  /** Stores the intent to run a step that reaches outside. */
  async #declare(reach: Reach): Promise<boolean> {
    const sync = reach === 'lasting' || reach === 'detached'
    return (this.#draft.empty && !sync) || this.#commit({ sync })
  }

  #part(parting: Parting): Promise<boolean> {
    return this.#commit({ sync: true }, parting)
  }

  async #commit(durability: Durability, parting?: Parting): Promise<boolean> {
    const draft = this.#draft
    const stored = await this.#host.persist(async (tx) => {
      const found = await lockClaimed(tx, this.#claim)
      // Only this claim adds steps or parts with the run. So if either has happened, an earlier
      // attempt at this very commit was kept, and only its acknowledgement was lost.
      if (!found || found.stepCount > draft.base || found.status !== 'running') return found
      await draft.save(tx)
      const run = parting && (await readRun(tx.sql, this.#run.id))
      if (run) await parting(tx, run)
      return found
    }, durability)
    if (!stored) return false
    this.#session = draft.amended({ ...this.#session, data: fromJson(stored.data) })
    this.#host.announceSteps(this.#run, draft.markSaved())
    // A cancel may have been announced while the commit waited for its sync.
    if (this.#request !== 'cancel') this.#request = stored.request
    return true
  }
}

const leaveReady: Parting = (tx, run) => tx.wake(run)

const pauseUnlessLifted: Parting = (tx, run) =>
  run.request === 'pause' ? halt(tx, run, 'paused') : tx.wake(run)

function assertLawful(
  workflow: Workflow<unknown>,
  draft: Draft,
  result: StepResult<unknown>,
): void {
  draft.assertSmall(result.state)
  if (result.kind !== 'end') stepOf(workflow, result.step)
  else if (draft.position.step !== 'close') throw new Error('Only close may end a run')
}

function partingFor(result: StepResult<unknown>, waitId: string): Parting | undefined {
  if (result.kind === 'next') return undefined
  if (result.kind === 'end') return (tx, run) => finish(tx, run, result.outcome)
  const wait = { id: waitId, detail: {}, signals: [], until: null, person: false, ...result.wait }
  return (tx, run) => park(tx, run, wait)
}
