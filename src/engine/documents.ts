// Values that many runs refer to, such as a prompt or a definition, are stored once, by hash.
import { hash as digest } from 'node:crypto'
import { LRUCache } from 'lru-cache'
import type { Db } from './db.ts'

export interface Document {
  hash: string
  /** JSON. */
  body: string
}

export function toDocument(value: unknown): Document {
  const body = JSON.stringify(value)
  return { hash: digest('sha256', body, 'base64url').slice(0, 22), body }
}

/** Reads documents. They never change, so a hash gives the same object for as long as it is cached. */
export class Documents {
  readonly #db: Db
  readonly #cache = new LRUCache<string, { value: unknown }>({ maxSize: 8 * 2 ** 20 })

  constructor(db: Db) {
    this.#db = db
  }

  async read(hash: string, unsaved?: Document): Promise<unknown> {
    const cached = this.#cache.get(hash)
    if (cached) return cached.value
    const document =
      unsaved ??
      (await this.#db.read((sql) =>
        sql.get<Document>('SELECT hash, body FROM documents WHERE hash = ?', [hash]),
      ))
    if (!document) throw new Error(`Document ${hash} is missing from the store`)
    const value: unknown = JSON.parse(document.body)
    this.#cache.set(hash, { value }, { size: document.body.length })
    return value
  }
}
