// The PostgreSQL driver.
//
// Writes are READ COMMITTED and kept apart by row locks, so a statement that follows a lock sees
// all that its last holder did. A body that loses a contest for locks is simply run again.
//
// Round trips are most of the cost, so a statement is waited for only if its answer can matter.
import { DatabaseError, Pool, type PoolClient, type QueryConfig, type QueryResult } from 'pg'
import { StorageError, type Db, type Parameter, type Sql, type WriteOptions } from '../db.ts'
import { resultTypes, toPostgres } from './dialect.ts'

const MOST_ATTEMPTS = 100
const CONNECT_MS = 30_000
/** A process that freezes inside a transaction keeps its sessions locked for this long. */
const LONGEST_IDLE_MS = 10_000

/** A deadlock, or a row that `NOWAIT` found locked. */
const CONTEST = /^(40P01|55P03)$/
/** A lost connection, no room, a shutdown, an I/O error, too long an idle, a demoted primary. */
const PASSING = /^(08|53|57|58|25P03|25006)/
const CORRUPT = /^XX00[12]$/

const LOCK_SCHEMA = "SELECT pg_advisory_xact_lock(hashtext(current_setting('search_path')))"

export class Postgres implements Db {
  readonly #pool: Pool
  readonly #statements = new Map<string, QueryConfig>()

  /** Connects on first use, and again whenever a connection has been lost. */
  constructor(url: string) {
    this.#pool = new Pool({
      connectionString: url,
      connectionTimeoutMillis: CONNECT_MS,
      keepAlive: true,
      keepAliveInitialDelayMillis: LONGEST_IDLE_MS,
      pipeline: true,
      types: resultTypes,
    })
    // Unheard, these would end the process. The pool drops an idle connection that is lost, and
    // one that is in use fails its next statement.
    this.#pool.on('error', () => {})
    this.#pool.on('connect', (client) => client.on('error', () => {}))
  }

  /** A synced commit is seen only once it is on disk, so a read has nothing to wait for. */
  read<T>(body: (sql: Sql) => Promise<T>): Promise<T> {
    return this.#transact(['BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY'], body)
  }

  write<T>(body: (sql: Sql) => Promise<T>, { sync, alone }: WriteOptions): Promise<T> {
    const opening = [
      'BEGIN ISOLATION LEVEL READ COMMITTED',
      `SET LOCAL synchronous_commit = ${sync ? 'on' : 'off'}`,
      `SET LOCAL idle_in_transaction_session_timeout = ${LONGEST_IDLE_MS}`,
    ]
    if (alone) opening.push(LOCK_SCHEMA)
    return this.#transact(opening, body)
  }

  close(): Promise<void> {
    return this.#pool.end()
  }

  async #transact<T>(opening: string[], body: (sql: Sql) => Promise<T>): Promise<T> {
    for (let attempt = 1; ; attempt++) {
      try {
        return await this.#attempt(opening.join('; '), body)
      } catch (error) {
        if (!(error instanceof DatabaseError && CONTEST.test(error.code ?? ''))) throw error
        if (attempt === MOST_ATTEMPTS) throw failed(error)
      }
    }
  }

  async #attempt<T>(opening: string, body: (sql: Sql) => Promise<T>): Promise<T> {
    const client = await this.#pool.connect().catch((error: unknown) => {
      throw failed(error)
    })
    const line = new Pipeline(client)
    let broken = false
    try {
      line.post({ text: opening })
      const value = await body(this.#sqlOver(line))
      await line.ask({ text: 'COMMIT' })
      return value
    } catch (error) {
      await client.query('ROLLBACK').catch(() => (broken = true))
      throw error
    } finally {
      client.release(broken)
    }
  }

  #sqlOver(line: Pipeline): Sql {
    const ask = (sql: string, values?: Parameter[]) => line.ask(this.#query(sql, values))
    return {
      all: async <Row>(sql: string, values?: Parameter[]) => (await ask(sql, values)).rows as Row[],
      get: async <Row>(sql: string, values?: Parameter[]) =>
        (await ask(sql, values)).rows[0] as Row | undefined,
      run: async (sql, values) => line.post(this.#query(sql, values)),
      change: async (sql, values) => (await ask(sql, values)).rowCount ?? 0,
    }
  }

  /** A statement with a name is parsed and planned once for each connection. */
  #query(sql: string, values: Parameter[] = []): QueryConfig {
    let named = this.#statements.get(sql)
    if (!named) {
      named = { name: `s${this.#statements.size}`, text: toPostgres(sql) }
      this.#statements.set(sql, named)
    }
    return { name: named.name, text: named.text, values }
  }
}

/**
 * The statements of one transaction, which its first failure ends. If the body caught that and went
 * on, the server would answer COMMIT with a rollback and no error.
 */
class Pipeline {
  readonly #client: PoolClient
  #failure: Error | undefined

  constructor(client: PoolClient) {
    this.#client = client
  }

  /** For a statement whose answer does not matter. It travels with the next, which fails if it does. */
  post(statement: QueryConfig): void {
    this.ask(statement).catch(() => {})
  }

  async ask(statement: QueryConfig): Promise<QueryResult> {
    if (this.#failure) throw this.#failure
    const { stream } = this.#client.connection
    stream.cork()
    process.nextTick(() => stream.uncork())
    // Answers come in order, so an earlier statement's failure is known by the time of this one's.
    const result = await this.#client.query(statement).catch((error: unknown) => {
      throw (this.#failure ??= translate(error))
    })
    if (this.#failure) throw this.#failure
    return result
  }
}

/** An error that the server did not send is one of the connection. */
function translate(error: unknown): Error {
  if (!(error instanceof DatabaseError) || PASSING.test(error.code ?? '')) return failed(error)
  if (!CORRUPT.test(error.code ?? '')) return error
  const message = `PostgreSQL cannot read its data: ${error.message}`
  return new StorageError('storage_unreadable', message, { cause: error })
}

function failed(cause: unknown): StorageError {
  // A host with several addresses fails with an error for each, and no message of its own.
  const first: unknown = cause instanceof AggregateError ? cause.errors[0] : cause
  const why = first instanceof Error ? first.message : String(first)
  return new StorageError('storage_failed', `PostgreSQL cannot be used: ${why}`, { cause })
}
