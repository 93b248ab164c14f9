// The dispatcher of a cluster. Temporal decides when and where a run is advanced, and finds out when
// a node is lost. Signals, children and cancels stay in the store, as on a single machine.
//
// A run that is due always has a workflow or a flag in the outbox. A commit that makes it ready
// flags it; any other due time is set by an advance, whose activity reports it or is tried again.
import type { Dispatcher, DispatcherHost, Due, News } from '../dispatcher.ts'
import type { Transaction } from '../transaction.ts'
import { Newswire } from './newswire.ts'
import { flagDue, Outbox } from './outbox.ts'
import { Placement, ROUTE_COLUMNS, type PlacementOptions, type RouteRow } from './placement.ts'
import { queueOf, type Sequel } from './route.ts'
import { Temporal, type TemporalOptions } from './temporal.ts'
import type { Workers } from './workers.ts'

const FLUSH_MS = 1000
/** The longest that lost news can delay a cancel or a long-poll. */
const RECHECK_MS = 5000
/** How long a run is put off by a process that was not asked about its tree. */
const DECLINED_MS = 2000

export interface ClusterOptions extends PlacementOptions {
  name: string
  postgres: string
  temporal: TemporalOptions
  concurrency: number
  /** Told of an outage that is being waited out. */
  warn(this: void, error: unknown): void
}

type DueRow = RouteRow & Pick<Due, 'dueAt' | 'rootId'>

export class ClusterDispatcher implements Dispatcher {
  readonly #host: DispatcherHost
  readonly #options: ClusterOptions
  readonly #placement: Placement
  readonly #temporal: Temporal
  readonly #outbox: Outbox
  readonly #newswire: Newswire
  readonly #advancing = new Map<string, Promise<void>>()
  /** Those that have been woken here, if the scope is `woken`. */
  readonly #trees = new Set<string>()
  #workers: Workers | undefined
  #starting: Promise<void> | undefined
  #timers: NodeJS.Timeout[] = []

  constructor(host: DispatcherHost, options: ClusterOptions) {
    this.#host = host
    this.#options = options
    this.#placement = new Placement(options)
    this.#temporal = new Temporal(options.name, options.temporal)
    this.#outbox = new Outbox({
      db: host.db,
      clock: host.clock,
      send: (runId, row) => this.#temporal.wake(runId, this.#placement.routeOf(row)),
      warn: options.warn,
    })
    this.#newswire = new Newswire({
      url: options.postgres,
      cluster: options.name,
      hear: (news) => this.#hear(news),
      onConnect: () => this.#recheck(),
    })
  }

  async start(): Promise<void> {
    const { changes, db, clock } = this.#host
    changes.on('run', ({ id }) => this.#newswire.tell('runs', id))
    changes.on('events', (id) => this.#newswire.tell('events', id))
    await this.#newswire.connect()
    this.#timers = [
      setInterval(() => void this.#outbox.flush(), FLUSH_MS),
      setInterval(() => this.#recheck(), RECHECK_MS),
    ]
    if (this.#options.scope === 'woken') return
    // Where they belong may have changed with the settings.
    await db.write((sql) => flagDue(sql, clock.now()), { sync: false })
    await this.#startWorkers()
    void this.#outbox.flush()
  }

  async record({ sql, changed, now }: Transaction): Promise<void> {
    for (const run of changed.values()) {
      if (run.dueAt === null || run.status === 'waiting') continue
      await this.#placement.settle(sql, run)
      if (run.status === 'pending') await this.#outbox.flag(sql, run.id, now)
    }
  }

  wake({ rootId }: Due): void {
    void this.#outbox.flush()
    if (this.#options.scope === 'all' || this.#placement.served.length === 0) return
    this.#trees.add(rootId)
    // Only now, so that a command which only reads needs no Temporal.
    this.#starting ??= this.#startWorkers().catch((error) => this.#host.report(error))
  }

  stop(): void {
    this.#timers.forEach(clearInterval)
    this.#workers?.stop()
  }

  async close(): Promise<void> {
    await this.#starting
    this.#workers?.stop()
    await Promise.all([this.#outbox.flush(), this.#newswire.close(), this.#workers?.close()])
    await this.#temporal.close()
  }

  async #startWorkers(): Promise<void> {
    const { name: cluster, temporal, concurrency, warn } = this.#options
    const queues = this.#placement.served.flatMap((node) =>
      [true, false].map((urgent) => queueOf(cluster, { node, urgent })),
    )
    const activities = { advance: (runId: string) => this.#advance(runId) }
    // Slow to load.
    const { Workers } = await import('./workers.ts')
    this.#workers = new Workers({ cluster, temporal, queues, concurrency, activities, warn })
    await this.#workers.start()
  }

  async #advance(runId: string): Promise<Sequel | null> {
    // Its session may have found a node since this advance was queued.
    const before = this.#options.workspace === 'local' ? await this.#readDue(runId) : undefined
    if (before && !this.#placement.served.includes(before.node)) return this.#sequelOf(before)
    if (before && this.#options.scope === 'woken' && !this.#trees.has(before.rootId)) {
      return { ...this.#sequelOf(before), inMs: DECLINED_MS }
    }
    // After an outage Temporal may ask again for an advance that is still under way here.
    const advancing =
      this.#advancing.get(runId) ??
      this.#host.advance(runId).then(() => void this.#advancing.delete(runId))
    this.#advancing.set(runId, advancing)
    await advancing
    const after = await this.#readDue(runId)
    return after ? this.#sequelOf(after) : null
  }

  #readDue(runId: string): Promise<DueRow | undefined> {
    return this.#host.db.read((sql) =>
      sql.get<DueRow>(
        `SELECT due_at AS "dueAt", root_id AS "rootId", ${ROUTE_COLUMNS} FROM runs
         JOIN sessions ON sessions.id = runs.session_id WHERE runs.id = ? AND due_at IS NOT NULL`,
        [runId],
      ),
    )
  }

  #sequelOf(row: DueRow): Sequel {
    return { route: this.#placement.routeOf(row), inMs: row.dueAt - this.#host.clock.now() }
  }

  /** Only a run that is being advanced here is read, so a node's reads do not grow with the cluster. */
  #hear(news: News): void {
    for (const id of news.runs) if (this.#advancing.has(id)) void this.#host.refresh(id)
    this.#host.changes.emit('news', news)
  }

  #recheck(): void {
    for (const id of this.#advancing.keys()) void this.#host.refresh(id)
    this.#host.changes.emit('doubt')
  }
}
