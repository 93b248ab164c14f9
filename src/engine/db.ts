// The SQL seam. Every statement is written once, with `?` parameters, in the dialect that SQLite
// and PostgreSQL share. A driver drops the few words that only the other one knows.

export type Parameter = string | number | null

export interface Sql {
  all<Row>(sql: string, parameters?: Parameter[]): Promise<Row[]>
  get<Row>(sql: string, parameters?: Parameter[]): Promise<Row | undefined>
  /** Returns the number of rows changed. */
  run(sql: string, parameters?: Parameter[]): Promise<number>
}

export interface Durability {
  /** Resolve only once everything that the body wrote or saw would survive a power cut. */
  sync: boolean
}

/** A body awaits nothing but its own statements, and has no other effects: it may run twice. */
export interface Db {
  read<T>(body: (sql: Sql) => Promise<T>, durability?: Durability): Promise<T>
  /** One transaction. If the body throws, nothing of it is kept. */
  write<T>(body: (sql: Sql) => Promise<T>, durability: Durability): Promise<T>
  close(): Promise<void>
}

export class StorageError extends Error {
  /** Only `storage_failed` may pass: a full disk, an I/O error, a lost connection. */
  readonly code: 'storage_failed' | 'storage_locked' | 'storage_unreadable' | 'storage_too_new'

  constructor(code: StorageError['code'], message: string, options?: ErrorOptions) {
    super(message, options)
    this.code = code
  }
}
