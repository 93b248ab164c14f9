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

/**
 * Returns false if there is no such document. The lock makes a purge of its last other holder
 * either come first, so that it is not found, or wait and see this one.
 */
export async function holdDocument(sql: Sql, hash: string, sessionId: string): Promise<boolean> {
  const held = await sql.change(
    `INSERT INTO holdings (session_id, hash)
     SELECT ?, hash FROM documents WHERE hash = ? FOR KEY SHARE
     ON CONFLICT (session_id, hash) DO UPDATE SET hash = excluded.hash`,
    [sessionId, hash],
  )
  return held > 0
}

export async function storeDocument(
  sql: Sql,
  { hash, body }: Document,
  holder: string,
): Promise<void> {
  const insert = 'INSERT INTO documents (hash, body) VALUES (?, ?) ON CONFLICT DO NOTHING'
  while (!(await holdDocument(sql, hash, holder))) await sql.run(insert, [hash, body])
}

export async function heldBy(sql: Sql, sessionId: string): Promise<string[]> {
  const rows = await sql.all<{ hash: string }>(
    'SELECT hash FROM holdings WHERE session_id = ? ORDER BY hash',
    [sessionId],
  )
  return rows.map(({ hash }) => hash)
}

/**
 * Lets go of what a locked session holds, by default all of it, and deletes what no other session
 * does. The hashes must be in order, which is that of their locks.
 */
export async function releaseDocuments(
  sql: Sql,
  sessionId: string,
  hashes?: string[],
): Promise<void> {
  for (const hash of hashes ?? (await heldBy(sql, sessionId))) {
    // A statement of its own, so that the next ones see the holders that this one waited for.
    await sql.get('SELECT hash FROM documents WHERE hash = ? FOR UPDATE', [hash])
    await sql.run('DELETE FROM holdings WHERE session_id = ? AND hash = ?', [sessionId, hash])
    await sql.run(
      'DELETE FROM documents WHERE hash = ? AND NOT EXISTS (SELECT 1 FROM holdings WHERE hash = ?)',
      [hash, hash],
    )
  }
}

/** The strings in some JSON that have the shape of a hash, and so may refer to a document. */
export function hashesIn(json: string): string[] {
  return json.match(/(?<=")[\w-]{22}(?=")/g) ?? []
}

export function missingDocument(hash: string): Error {
  return new Error(`Document ${hash} is missing from the store`)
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
    if (!document) throw missingDocument(hash)
    const value: unknown = JSON.parse(document.body)
    this.#cache.set(hash, { value }, { size: document.body.length })
    return value
  }
}
