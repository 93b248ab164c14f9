// Puts SQLite's commits on disk by syncing its write-ahead log from the thread pool. That is what
// `synchronous = FULL` does, but other runs go on meanwhile, and all who wait share the next sync.
// The log carries no POSIX lock, so a second descriptor of it is harmless.
import { open, type FileHandle } from 'node:fs/promises'
import { StorageError } from './db.ts'

const LONGEST_UNSYNCED_MS = 800

export interface WalSyncOptions {
  /** A sync failed. The kernel may have dropped the pages, so only a restart can tell what is stored. */
  onBroken(error: StorageError): void
  /** Replaces the system call, for tests that cut the power. */
  datasync?(log: FileHandle): Promise<void>
}

export class WalSync {
  readonly #path: string
  readonly #options: WalSyncOptions
  #log: FileHandle | undefined
  #broken: StorageError | undefined
  /** The latest sync that anyone asked for, and whether it has yet to begin. */
  #latest = Promise.resolve()
  #queued = false
  #timer: NodeJS.Timeout | undefined

  constructor(path: string, options: WalSyncOptions) {
    this.#path = path
    this.#options = options
  }

  assertSound(): void {
    if (this.#broken) throw this.#broken
  }

  /** Notes a commit, which is then synced within a second even if nobody asks. */
  written(): void {
    this.#timer ??= setTimeout(() => void this.sync().catch(() => {}), LONGEST_UNSYNCED_MS).unref()
  }

  /** Resolves once every commit so far is on disk. */
  sync(): Promise<void> {
    if (!this.#queued) {
      this.#queued = true
      this.#latest = this.#latest.then(() => this.#perform())
    }
    return this.#latest
  }

  /** Resolves once every commit that asked for a sync has had it. */
  promised(): Promise<void> {
    return this.#latest
  }

  async close(): Promise<void> {
    clearTimeout(this.#timer)
    await this.#latest.catch(() => {})
    await this.#log?.close()
  }

  async #perform(): Promise<void> {
    try {
      this.#log ??= await open(this.#path, 'r+')
      this.#queued = false
      clearTimeout(this.#timer)
      this.#timer = undefined
      await (this.#options.datasync?.(this.#log) ?? this.#log.datasync())
    } catch (cause) {
      const message = `${this.#path} could not be synced to disk: ${String(cause)}`
      this.#broken = new StorageError('storage_failed', message, { cause })
      this.#options.onBroken(this.#broken)
      throw this.#broken
    }
  }
}
