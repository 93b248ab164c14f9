// Steps hang what they derive from a journal on the object, so it is kept between advances.
import { LRUCache } from 'lru-cache'
import type { Db } from './db.ts'
import { Journal } from './journal.ts'
import type { Session } from './records.ts'

export class Journals {
  readonly #db: Pick<Db, 'read'>
  readonly #kept = new LRUCache<string, { journal: Journal; createdAt: number }>({
    max: 128,
    maxSize: 8 * 2 ** 20,
  })

  constructor(db: Pick<Db, 'read'>) {
    this.#db = db
  }

  /** Another process may have added to the session since, or deleted it and opened it again. */
  take({ id, createdAt }: Session, length: number): Journal {
    const kept = this.#kept.get(id)
    this.forget(id)
    const current = kept?.createdAt === createdAt && kept.journal.length === length
    return current ? kept.journal : new Journal(this.#db, id, length)
  }

  /** Only for a journal that has been saved whole. */
  keep({ id, createdAt }: Session, journal: Journal): void {
    this.#kept.set(id, { journal, createdAt }, { size: journal.weight })
  }

  forget(sessionId: string): void {
    this.#kept.delete(sessionId)
  }
}
