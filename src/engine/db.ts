// The SQL seam. Every statement is written once, with `?` parameters, in the dialect that SQLite
// and PostgreSQL share. A driver drops the few words that only the other one knows.

export type Parameter = string | number | null

export interface Sql {
  all<Row>(sql: string, parameters?: Parameter[]): Promise<Row[]>
  get<Row>(sql: string, parameters?: Parameter[]): Promise<Row | undefined>
  /** A driver need not wait for the answer. Then a failure is that of a later statement, or the commit. */
  run(sql: string, parameters?: Parameter[]): Promise<void>
  /** Returns the number of rows changed. */
  change(sql: string, parameters?: Parameter[]): Promise<number>
}

export interface Durability {
  /**
   * A write resolves only once what it changed or locked, and every commit before it, would survive
   * a power cut. A read resolves only once the commits that it saw have had the sync they asked for.
   */
  sync: boolean
}

export interface WriteOptions extends Durability {
  /** Overlaps no other write that asks for this. It is for where there is no row to lock. */
  alone?: boolean
}

/** A body awaits nothing but its own statements, and has no other effects: it may run twice. */
export interface Db {
  /** Sees the store as it was at one moment. */
  read<T>(body: (sql: Sql) => Promise<T>, durability?: Durability): Promise<T>
  /**
   * One transaction. If the body throws, nothing of it is kept. If the body returns and the write
   * then fails, all of it may have been kept: only the acknowledgement may have been lost.
   */
  write<T>(body: (sql: Sql) => Promise<T>, options: WriteOptions): Promise<T>
  /** Where the store is a file: copies it, as of one moment, into an empty one. Writes go on meanwhile. */
  backup?(file: string): Promise<void>
  /** Where the store is a file: gives some free pages back to the disk, and says whether more are left. */
  shrink?(): Promise<boolean>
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
