// Publishes runs' events. A run only leaves its id here, and the events are read from the store as
// fast as Ably takes them, so a slow or absent Ably holds up nothing and piles up nothing.
import { LRUCache } from 'lru-cache'
import { RequestError } from '../../runtime/error.ts'
import { listEvents } from '../../runtime/history.ts'
import type { Runtime } from '../../runtime/runtime.ts'
import type { Link } from './link.ts'
import { abridged } from './size.ts'

const MOST_RUNS = 10_000
const PAGE = 25
const RETRY_MS = 1000

export class Relay {
  readonly #runtime: Runtime
  readonly #link: Link
  /** Runs with events to publish, oldest last. */
  readonly #behind = new LRUCache<string, true>({ max: MOST_RUNS })
  readonly #cursors = new LRUCache<string, number>({ max: MOST_RUNS })
  readonly #stopped = new AbortController()
  /** Earlier events fell into a gap. Clients that want them ask by cursor. */
  #since = ''
  #working: Promise<void> | undefined
  #cancelRetry: (() => void) | undefined

  constructor(runtime: Runtime, link: Link) {
    this.#runtime = runtime
    this.#link = link
  }

  start(): void {
    this.#runtime.engine.changes.on('events', this.#notice)
    this.#link.on('up', () => this.#work())
    this.#link.on('gap', ({ until }) => {
      this.#since = until
      this.#behind.clear()
    })
  }

  /** Resolves once what there is has been published. */
  async idle(): Promise<void> {
    while (this.#working) await this.#working
  }

  stop(): void {
    this.#runtime.engine.changes.off('events', this.#notice)
    this.#stopped.abort()
    this.#cancelRetry?.()
  }

  readonly #notice = (runId: string): void => {
    this.#behind.set(runId, true)
    this.#work()
  }

  #work(): void {
    if (this.#working || this.#cancelRetry || !this.#link.up) return
    const [runId] = this.#behind.rkeys()
    if (runId === undefined) return
    this.#behind.delete(runId)
    this.#working = this.#publishPage(runId)
      .catch((error: unknown) => this.#failed(runId, error))
      .then(() => {
        this.#working = undefined
        this.#work()
      })
  }

  async #publishPage(runId: string): Promise<void> {
    const query = { after: this.#cursors.get(runId) ?? 0, limit: PAGE }
    const page = await listEvents(this.#runtime, { id: runId }, query, this.#stopped.signal)
    const acknowledged = page.items
      .filter(({ at }) => at >= this.#since)
      .map((event) => {
        const path = `/runs/${runId}/events?after=${event.seq - 1}&limit=1`
        return this.#link.publish(
          'event',
          abridged({ runId, ...event }, () => path),
        )
      })
    await Promise.all(acknowledged)
    this.#cursors.set(runId, page.items.at(-1)?.seq ?? query.after)
    if (page.nextCursor !== null) this.#behind.set(runId, true)
  }

  #failed(runId: string, error: unknown): void {
    // It is a chore, or it has been deleted.
    if (error instanceof RequestError || this.#stopped.signal.aborted) return
    const { engine, log } = this.#runtime
    log.warn({ runId, problem: this.#link.describe(error) }, 'ably did not take an event')
    this.#behind.set(runId, true)
    this.#cancelRetry = engine.clock.at(engine.clock.now() + RETRY_MS, () => {
      this.#cancelRetry = undefined
      this.#work()
    })
  }
}
