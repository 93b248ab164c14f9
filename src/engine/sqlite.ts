// The SQLite driver.
//
// One owner: the connection holds SQLite's exclusive lock, which dies with the process. POSIX also
// drops it when the process closes *any* descriptor of the file, so nothing else here may open it.
//
// Group commit: the writes of one event-loop turn share a transaction. A savepoint copies every page
// that is changed under it, so they get one each only on a second try, after one of them has thrown.
import Database from 'better-sqlite3'
import { StorageError, type Db, type Durability, type Parameter, type Sql } from './db.ts'
import { WalSync, type WalSyncOptions } from './wal-sync.ts'

const ROW_LOCK = /\sFOR (UPDATE|KEY SHARE)( NOWAIT)?/

/** Hands a body's outcome to its caller. */
type Answer = () => void

interface Write {
  perform(): Promise<Answer>
  fail(error: unknown): void
  sync: boolean
}

const QUIET_CHECKPOINT_GROUPS = 50
const QUIET_MS = 4
const PAGES_A_SHRINK = 1024

export class Sqlite implements Db {
  readonly #connection: Database.Database
  readonly #statements = new Map<string, Database.Statement<Parameter[]>>()
  readonly #wal: WalSync
  #queue: Write[] = []
  /** Set while a group is being written, since a read would see its uncommitted rows. */
  #group: Promise<void> | undefined
  #groupsInLog = 0
  #quiet: NodeJS.Timeout | undefined

  constructor(path: string, options: WalSyncOptions) {
    this.#connection = connect(path)
    this.#wal = new WalSync(`${path}-wal`, options)
  }

  async read<T>(body: (sql: Sql) => Promise<T>, durability?: Durability): Promise<T> {
    while (this.#group) await this.#group
    const value = await body(this.#sql)
    if (durability?.sync) await this.#wal.promised()
    return value
  }

  write<T>(body: (sql: Sql) => Promise<T>, { sync }: Durability): Promise<T> {
    return new Promise((resolve, fail) => {
      const perform = async () => {
        const value = await body(this.#sql)
        return () => resolve(value)
      }
      if (this.#queue.push({ perform, fail, sync }) === 1) setImmediate(() => this.#startGroup())
    })
  }

  /** Through this connection, whose later commits SQLite carries into the copy as it goes. */
  async backup(file: string): Promise<void> {
    await this.#connection.backup(file)
  }

  async shrink(): Promise<boolean> {
    while (this.#group) await this.#group
    const free = () => this.#connection.pragma('freelist_count', { simple: true }) as number
    try {
      this.#wal.assertSound()
      const before = free()
      if (before === 0) return false
      this.#connection.exec(`PRAGMA incremental_vacuum(${PAGES_A_SHRINK})`)
      // The file is cut only by a checkpoint.
      this.#connection.pragma('wal_checkpoint(PASSIVE)')
      return free() > 0 && free() < before
    } catch (error) {
      throw translate(error, this.#connection.name)
    }
  }

  async close(): Promise<void> {
    await this.write(async () => {}, { sync: true }).catch(() => {})
    await this.#wal.close()
    this.#connection.close()
  }

  #startGroup(): void {
    // Only a body that awaits more than its statements lasts this long, but it must harm no other.
    if (this.#group) return void this.#group.then(() => this.#startGroup())
    const writes = this.#queue
    this.#queue = []
    this.#group = this.#writeGroup(writes).finally(() => (this.#group = undefined))
  }

  async #writeGroup(writes: Write[]): Promise<void> {
    let answers: Map<Write, Answer>
    try {
      answers = await this.#transact(writes, (write) => write.perform()).catch((error: unknown) => {
        if (writes.length === 1 || error instanceof StorageError) throw error
        return this.#transact(writes, (write) => this.#isolated(write))
      })
    } catch (error) {
      for (const write of writes) write.fail(error)
      return
    }
    this.#wal.written()
    this.#checkpointWhenQuiet()
    for (const [write, answer] of answers) {
      if (write.sync) this.#wal.sync().then(answer, (error) => write.fail(error))
      else answer()
    }
  }

  async #transact(writes: Write[], perform: (write: Write) => Promise<Answer>) {
    const answers = new Map<Write, Answer>()
    this.#wal.assertSound()
    try {
      this.#execute('BEGIN')
      for (const write of writes) answers.set(write, await perform(write))
      this.#execute('COMMIT')
      return answers
    } finally {
      if (this.#connection.inTransaction) this.#execute('ROLLBACK')
    }
  }

  /** SQLite's own checkpoint would run inside some commit, and hold up whoever waits for that. */
  #checkpointWhenQuiet(): void {
    if (++this.#groupsInLog < QUIET_CHECKPOINT_GROUPS) return
    this.#quiet?.refresh()
    this.#quiet ??= setTimeout(() => {
      if (this.#group || !this.#connection.open) return
      this.#groupsInLog = 0
      // If this fails, the next commit meets the same fault, and has someone to tell.
      try {
        this.#connection.pragma('wal_checkpoint(PASSIVE)')
      } catch {}
    }, QUIET_MS).unref()
  }

  /** A refusal waits for the commit like any answer: it may rest on another write of the group. */
  async #isolated(write: Write): Promise<Answer> {
    this.#execute('SAVEPOINT write')
    let answer: Answer
    try {
      answer = await write.perform()
    } catch (error) {
      // On a full disk SQLite rolls the whole transaction back, and the group fails as one.
      if (!this.#connection.inTransaction) throw error
      this.#execute('ROLLBACK TO write')
      answer = () => write.fail(error)
    }
    this.#execute('RELEASE write')
    return answer
  }

  readonly #sql: Sql = {
    all: async <Row>(sql: string, parameters: Parameter[] = []) =>
      this.#using(sql, (statement) => statement.all(...parameters) as Row[]),
    get: async <Row>(sql: string, parameters: Parameter[] = []) =>
      this.#using(sql, (statement) => statement.get(...parameters) as Row | undefined),
    run: async (sql, parameters = []) =>
      this.#using(sql, (statement) => void statement.run(...parameters)),
    change: async (sql, parameters = []) =>
      this.#using(sql, (statement) => statement.run(...parameters).changes),
  }

  #execute(sql: string): void {
    this.#using(sql, (statement) => statement.run())
  }

  readonly #prepare = (sql: string) => this.#connection.prepare<Parameter[]>(inDialect(sql))

  #using<T>(sql: string, use: (statement: Database.Statement<Parameter[]>) => T): T {
    try {
      return use(this.#statements.getOrInsertComputed(sql, this.#prepare))
    } catch (error) {
      throw translate(error, this.#connection.name)
    }
  }
}

/**
 * With a single writer there are no rows to lock. The plus hides a parameter's value from the planner,
 * which would otherwise compile the statement again for each one, at ten times the cost of running it.
 */
function inDialect(sql: string): string {
  return sql.replace(ROW_LOCK, '').replaceAll('?', '+?')
}

function connect(path: string): Database.Database {
  let connection: Database.Database | undefined
  try {
    connection = new Database(path, { timeout: 0 })
    connection.pragma('locking_mode = EXCLUSIVE')
    // A commit changes a little of many tables, and logs and syncs each such page whole. Small
    // pages also pack tool results of a few kilobytes, which would leave half of a larger one empty.
    connection.pragma('page_size = 2048')
    // It takes effect only before the first table, and would write to a file that has one.
    if (connection.pragma('page_count', { simple: true }) === 0) {
      connection.pragma('auto_vacuum = INCREMENTAL')
    }
    connection.pragma('journal_mode = WAL')
    // NORMAL syncs around checkpoints only. WalSync adds the sync of a commit, off the event loop.
    connection.pragma('synchronous = NORMAL')
    connection.pragma('wal_autocheckpoint = 8000')
    connection.pragma('fullfsync = ON')
    connection.pragma('temp_store = MEMORY')
    connection.pragma(`journal_size_limit = ${16 * 2 ** 20}`)
    connection.exec('BEGIN EXCLUSIVE; COMMIT')
    return connection
  } catch (error) {
    connection?.close()
    throw translate(error, path)
  }
}

function translate(error: unknown, path: string): unknown {
  if (!(error instanceof Database.SqliteError)) return error
  const as = (code: StorageError['code'], message: string) =>
    new StorageError(code, `${path} ${message}`, { cause: error })
  if (error.code.startsWith('SQLITE_BUSY')) {
    return as('storage_locked', 'is in use by another process')
  }
  if (/^SQLITE_(FULL|IOERR|NOMEM|READONLY|CANTOPEN)/.test(error.code)) {
    return as('storage_failed', `cannot be written: ${error.message}`)
  }
  if (/^SQLITE_(NOTADB|CORRUPT)/.test(error.code)) {
    return as('storage_unreadable', `cannot be read: ${error.message}`)
  }
  return error
}
