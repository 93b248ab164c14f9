// A database that can be crashed. From that moment it refuses everything, and once it is closed its
// files are as a killed process, or a machine without power, would have left them. On PostgreSQL
// only the process dies: the server, and so all that was committed, lives on.
import { existsSync, readFileSync, rmSync, writeFileSync } from 'node:fs'
import {
  StorageError,
  type Db,
  type Durability,
  type Sql,
  type WriteOptions,
} from '../../src/engine/db.ts'
import { Sqlite } from '../../src/engine/sqlite.ts'
import { postgresUrl, schemaFor } from './postgres-schema.ts'

export interface Fault {
  /** Counted from 1, after the schema's own. */
  commit: number
  /** `power` is `after`, with every commit since the last sync dropped. */
  when: 'before' | 'after' | 'power'
}

export class FaultyDb implements Db {
  commits = -1
  fault: Fault | undefined
  onCrash = () => {}
  readonly #files: string[]
  readonly #inner: Db
  readonly backup: Db['backup']
  #synced: (Buffer | undefined)[]
  #wreck: (Buffer | undefined)[] | undefined

  constructor(path: string, { tracksSyncs = true } = {}) {
    this.#files = postgresUrl ? [] : [path, `${path}-wal`]
    this.#synced = this.#image()
    const datasync = async () => {
      const image = tracksSyncs ? this.#image() : []
      // A sync takes time, and counts only if it ends.
      await new Promise(setImmediate)
      this.#synced = image
    }
    this.#inner = postgresUrl ? schemaFor(path) : new Sqlite(path, { onBroken: () => {}, datasync })
    this.backup = this.#inner.backup?.bind(this.#inner)
  }

  crash({ power = false } = {}) {
    if (this.#wreck) return
    this.#wreck = power ? this.#synced : this.#image()
    this.onCrash()
  }

  async read<T>(body: (sql: Sql) => Promise<T>, durability?: Durability) {
    await this.#assertAlive()
    const value = await this.#inner.read(body, durability)
    await this.#assertAlive()
    return value
  }

  async write<T>(body: (sql: Sql) => Promise<T>, options: WriteOptions) {
    const when = ++this.commits === this.fault?.commit ? this.fault.when : undefined
    if (when === 'before') this.crash()
    await this.#assertAlive()
    const value = await this.#inner.write(body, options)
    // The test may have ended meanwhile, and called its fault off.
    if (when && this.fault) this.crash({ power: when === 'power' })
    await this.#assertAlive()
    return value
  }

  async shrink() {
    await this.#assertAlive()
    return (await this.#inner.shrink?.()) ?? false
  }

  async close() {
    await this.#inner.close()
    for (const [index, content] of this.#wreck?.entries() ?? []) {
      if (content) writeFileSync(this.#files[index], content)
      else rmSync(this.#files[index], { force: true })
    }
  }

  #image() {
    return this.#files.map((file) => (existsSync(file) ? readFileSync(file) : undefined))
  }

  async #assertAlive() {
    if (!this.#wreck) return
    await new Promise(setImmediate)
    throw new StorageError('storage_failed', CRASHED)
  }
}

export const CRASHED = 'crashed by the test'
