// Long-polling. A listener sleeps until something that it depends on has changed, then looks again.
import type { Clock } from '../engine/clock.ts'
import type { Engine } from '../engine/engine.ts'

export interface Patience {
  seconds: number
  /** The caller has gone. */
  signal?: AbortSignal
}

/** `topics` are what could change the answer, if it is not yet `done`. */
export interface Look<T> {
  value: T
  done: boolean
  topics: string[]
}

export const topic = {
  /** The run has parked or ended. */
  rest: (runId: string) => `rest ${runId}`,
  events: (runId: string) => `events ${runId}`,
}

export class Listeners {
  readonly #clock: Clock
  readonly #byTopic = new Map<string, Set<() => void>>()
  readonly #all = new Set<() => void>()
  #closed = false

  constructor({ changes, clock }: Engine) {
    this.#clock = clock
    changes.on('events', (runId) => this.#tell(topic.events(runId)))
    changes.on('run', (run) => (run.outcome || run.waiting) && this.#tell(topic.rest(run.id)))
    changes.on('news', ({ runs, events }) => {
      for (const name of [...runs.map(topic.rest), ...events.map(topic.events)]) this.#tell(name)
    })
    changes.on('doubt', () => this.#wakeAll())
  }

  get closed(): boolean {
    return this.#closed
  }

  /** Has every listener answer with what it has. */
  close(): void {
    this.#closed = true
    this.#wakeAll()
  }

  /** Looks until it is done or patience ends, and returns the last look. */
  async until<T>(
    look: () => Promise<Look<T>>,
    { seconds, signal }: Patience,
    first?: string,
  ): Promise<Look<T>> {
    if (seconds <= 0) return look()
    const listening = new Set<string>()
    let changed = false
    let expired = false
    let resume = () => {}
    const wake = () => {
      changed = true
      resume()
    }
    const listen = (name: string) => {
      listening.add(name)
      this.#byTopic.getOrInsert(name, new Set()).add(wake)
    }
    const clear = this.#clock.at(this.#clock.now() + seconds * 1000, () => {
      expired = true
      wake()
    })
    this.#all.add(wake)
    signal?.addEventListener('abort', wake)
    if (first) listen(first)

    try {
      for (;;) {
        changed = false
        const seen = await look()
        if (seen.done || expired || this.#closed || signal?.aborted) return seen
        // A new topic may have changed before we listened to it, so that calls for another look.
        const fresh = seen.topics.filter((name) => !listening.has(name))
        fresh.forEach(listen)
        if (!changed && fresh.length === 0) await new Promise<void>((resolve) => (resume = resolve))
      }
    } finally {
      clear()
      this.#all.delete(wake)
      signal?.removeEventListener('abort', wake)
      for (const name of listening) {
        const listeners = this.#byTopic.get(name)
        if (listeners?.delete(wake) && listeners.size === 0) this.#byTopic.delete(name)
      }
    }
  }

  #wakeAll(): void {
    for (const wake of this.#all) wake()
  }

  #tell(name: string): void {
    for (const wake of this.#byTopic.get(name) ?? []) wake()
  }
}
