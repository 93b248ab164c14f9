// The dispatcher of a single process: a ready queue, a concurrency limit and one timer. A run that
// waits is only a row: it takes no memory here, and the timer is set for the earliest of them.
import type { Dispatcher, DispatcherHost, Due } from './dispatcher.ts'

export interface LocalDispatcherOptions {
  concurrency: number
  /** `woken` leaves alone every tree that no commit of this process has woken. */
  scope: 'all' | 'woken'
  /** A tree that `woken` leaves alone even then. */
  spared?: string
}

const RESCAN_AFTER_ERROR_MS = 1000

/** Run ids by priority, and within a priority in the order in which they came. */
class ReadyQueue {
  readonly #levels = new Map<number, Set<string>>()

  add({ id, priority }: Due): void {
    this.#levels.getOrInsert(priority, new Set()).add(id)
  }

  take(): string | undefined {
    let highest = -Infinity
    for (const priority of this.#levels.keys()) highest = Math.max(highest, priority)
    const level = this.#levels.get(highest)
    const [id] = level ?? []
    if (!level || id === undefined) return undefined
    level.delete(id)
    if (level.size === 0) this.#levels.delete(highest)
    return id
  }
}

export class LocalDispatcher implements Dispatcher {
  readonly #host: DispatcherHost
  readonly #options: LocalDispatcherOptions
  readonly #urgent = { ready: new ReadyQueue(), running: 0 }
  readonly #ordinary = { ready: new ReadyQueue(), running: 0 }
  readonly #trees = new Set<string>()
  /** Whatever was due up to this time has been queued. */
  #scannedTo = -1
  #alarm: { at: number; clear(): void } | undefined
  #stopped = false

  constructor(host: DispatcherHost, options: LocalDispatcherOptions) {
    this.#host = host
    this.#options = options
  }

  async start(): Promise<void> {
    if (this.#options.scope === 'all') await this.#scan()
  }

  wake(run: Due): void {
    if (this.#options.scope === 'woken' && !this.#trees.has(run.rootId)) {
      if (run.rootId === this.#options.spared) return
      // Other runs of the tree may have been due since before this process began.
      this.#trees.add(run.rootId)
      this.#scanFrom(-1, this.#host.clock.now())
    }
    if (run.dueAt > this.#host.clock.now()) return this.#scanFrom(run.dueAt - 1, run.dueAt)
    this.#enqueue(run)
    this.#fillSlots()
  }

  stop(): void {
    this.#stopped = true
    this.#alarm?.clear()
  }

  #enqueue(run: Due): void {
    const lane = run.urgent ? this.#urgent : this.#ordinary
    lane.ready.add(run)
  }

  /** Urgent runs count against the limit, but only other urgent runs can make them wait. */
  #fillSlots(): void {
    const limit = this.#stopped ? 0 : this.#options.concurrency
    const [urgent, ordinary] = [this.#urgent, this.#ordinary]
    while (urgent.running < limit && this.#startNext(urgent));
    while (urgent.running + ordinary.running < limit && this.#startNext(ordinary));
  }

  #startNext(lane: { ready: ReadyQueue; running: number }): boolean {
    const id = lane.ready.take()
    if (id === undefined) return false
    lane.running += 1
    void this.#host.advance(id).then(() => {
      lane.running -= 1
      this.#fillSlots()
    })
    return true
  }

  /** Sees to it that by time `at`, a scan looks at everything that is due after time `from`. */
  #scanFrom(from: number, at: number): void {
    this.#scannedTo = Math.min(this.#scannedTo, from)
    if (this.#stopped || (this.#alarm && this.#alarm.at <= at)) return
    this.#alarm?.clear()
    const ring = () => {
      this.#alarm = undefined
      void this.#scan()
    }
    this.#alarm = { at, clear: this.#host.clock.at(at, ring) }
  }

  async #scan(): Promise<void> {
    const [from, now] = [this.#scannedTo, this.#host.clock.now()]
    this.#scannedTo = now
    try {
      const { due, nextAt } = await this.#readDue(from, now)
      for (const run of due) {
        if (this.#options.scope === 'all' || this.#trees.has(run.rootId)) this.#enqueue(run)
      }
      this.#fillSlots()
      if (nextAt !== null) this.#scanFrom(now, nextAt)
    } catch (error) {
      this.#host.report(error)
      this.#scanFrom(from, now + RESCAN_AFTER_ERROR_MS)
    }
  }

  #readDue(from: number, to: number): Promise<{ due: Due[]; nextAt: number | null }> {
    return this.#host.db.read(async (sql) => {
      const due = await sql.all<Due>(
        `SELECT id, root_id AS "rootId", priority, due_at AS "dueAt",
           (urgent = 1 OR request IS NOT NULL) AS urgent
         FROM runs WHERE due_at > ? AND due_at <= ? ORDER BY due_at, id`,
        [from, to],
      )
      const earliest = await sql.get<{ at: number | null }>(
        'SELECT MIN(due_at) AS at FROM runs WHERE due_at > ?',
        [to],
      )
      return { due, nextAt: earliest?.at ?? null }
    })
  }
}
