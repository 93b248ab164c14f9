// Waits out a store that fails for a while: a full disk, a server that is restarting.
import type { Clock } from './clock.ts'
import { StorageError } from './db.ts'

const RETRY_MS = 1000

export class Retries {
  readonly #clock: Clock
  readonly #report: (error: unknown) => void
  readonly #pauses = new Set<() => void>()
  #stopped = false

  constructor(clock: Clock, report: (error: unknown) => void) {
    this.#clock = clock
    this.#report = report
  }

  /** Reports the first failure only. */
  async untilDone<T>(attempt: () => Promise<T>): Promise<T> {
    for (let failures = 0; ; failures++) {
      try {
        return await attempt()
      } catch (error) {
        const passing = error instanceof StorageError && error.code === 'storage_failed'
        if (!passing || this.#stopped) throw error
        if (failures === 0) this.#report(error)
        await this.pause()
      }
    }
  }

  async pause(): Promise<void> {
    if (this.#stopped) return
    await new Promise<void>((resolve) => {
      const end = () => {
        clear()
        this.#pauses.delete(end)
        resolve()
      }
      const clear = this.#clock.at(this.#clock.now() + RETRY_MS, end)
      this.#pauses.add(end)
    })
  }

  /** Whatever is pausing gets one last attempt, at once. */
  stop(): void {
    this.#stopped = true
    for (const end of this.#pauses) end()
  }
}
