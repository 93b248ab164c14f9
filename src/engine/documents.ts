// Values that many runs refer to, such as a prompt or a definition, are stored once, by hash.
import { hash as digest } from 'node:crypto'
import { LRUCache } from 'lru-cache'
import type { Db, Sql } from './db.ts'

export interface Document {
  hash: string
  /** JSON. */
  body: string
}

/** `clean` may rewrite the JSON before it is hashed and stored. */
export function toDocument(value: unknown, clean = (json: string) => json): Document {
  const body = clean(JSON.stringify(value))
  return { hash: digest('sha256', body, 'base64url').slice(0, 22), body }
}

/** Returns false if the session held it already. */
export async function holdDocument(sql: Sql, hash: string, sessionId: string): Promise<boolean> {
  const insert = 'INSERT INTO holdings (session_id, hash) VALUES (?, ?) ON CONFLICT DO NOTHING'
  return (await sql.run(insert, [sessionId, hash])) > 0
}

export async function storeDocument(
  sql: Sql,
  { hash, body }: Document,
  holder: string,
): Promise<void> {
  if (!(await holdDocument(sql, hash, holder))) return
  await sql.run('INSERT INTO documents (hash, body) VALUES (?, ?) ON CONFLICT DO NOTHING', [
    hash,
    body,
  ])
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
