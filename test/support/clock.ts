import type { Clock } from '../../src/engine/clock.ts'

/** Stands still until a test moves it. */
export class FakeClock implements Clock {
  #now: number
  readonly #timers = new Set<{ time: number; callback: () => void }>()

  constructor(start: number | string = '2027-01-04T12:00:00Z') {
    this.#now = new Date(start).getTime()
  }

  now = () => this.#now

  at(time: number, callback: () => void) {
    const timer = { time, callback }
    this.#timers.add(timer)
    if (time <= this.#now) setImmediate(() => this.#fire())
    return () => void this.#timers.delete(timer)
  }

  advance(ms: number) {
    this.set(this.#now + ms)
  }

  /** Jumps, as a machine that slept does: the timers that were passed all fire now. */
  set(time: number | string) {
    this.#now = new Date(time).getTime()
    this.#fire()
  }

  #fire() {
    for (const timer of [...this.#timers].sort((a, b) => a.time - b.time)) {
      if (timer.time <= this.#now && this.#timers.delete(timer)) timer.callback()
    }
  }
}
