// Events that a step publishes while it runs, such as text that is streaming in. They are written
// a few times a second, the latest of each key only, and never after the step has returned.
import type { Clock } from './clock.ts'
import type { NewEvent } from './events.ts'

const EVERY_MS = 100

export class LiveEvents {
  readonly #clock: Clock
  readonly #write: (events: NewEvent[]) => Promise<void>
  readonly #unwritten = new Map<unknown, NewEvent>()
  #writing = Promise.resolve()
  #clearTimer: (() => void) | undefined
  #closed = false

  /** `write` never rejects. */
  constructor(clock: Clock, write: (events: NewEvent[]) => Promise<void>) {
    this.#clock = clock
    this.#write = write
  }

  publish(event: NewEvent): void {
    if (this.#closed) return
    this.#unwritten.set(event.key ?? event, event)
    this.#clearTimer ??= this.#clock.at(this.#clock.now() + EVERY_MS, () => {
      const events = this.#take()
      this.#writing = this.#writing.then(() => this.#write(events))
    })
  }

  /** Returns what is left for the step's own commit, once no earlier write can overtake it. */
  async close(): Promise<NewEvent[]> {
    this.#closed = true
    const events = this.#take()
    await this.#writing
    return events
  }

  #take(): NewEvent[] {
    this.#clearTimer?.()
    this.#clearTimer = undefined
    const events = [...this.#unwritten.values()]
    this.#unwritten.clear()
    return events
  }
}
