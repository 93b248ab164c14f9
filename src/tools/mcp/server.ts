// One named server, through all its connections and all the versions of its entry.
//
// Its tools stay listed while it is down: taking them away would change every request of a
// session, and the next call opens a new connection anyway.
import { isDeepStrictEqual } from 'node:util'
import { messageOf } from '../../definitions/error.ts'
import type { McpServer } from '../../definitions/mcp.ts'
import { untilAborted } from '../web/until-aborted.ts'
import type { Connection, Outcome } from './connection.ts'
import { type Listing, toListing } from './listing.ts'
import { type Host, targetOf } from './target.ts'

const DEFAULT_TIMEOUT_SECONDS = 1800
/** Long enough for `npx` to install a server. Runs wait for only the first few seconds of it. */
const START_SECONDS = 120
const FIRST_RETRY_MS = 1000
const LAST_RETRY_MS = 300_000

export class Server {
  /** While this is set, the listing is about to change and a run does well to wait. */
  pending: Promise<void> | undefined
  listing: Listing = { tools: [], problems: [] }
  /** Why it cannot be used at the moment. */
  error: string | undefined

  readonly #name: string
  readonly #host: Host
  readonly #waitSeconds: number
  /** The current one, and those that are finishing their calls or closing. */
  readonly #connections = new Set<Connection>()
  #entry: McpServer | undefined
  /** Aborted when the entry changes: whatever began under it must then publish nothing. */
  #version = new AbortController()
  #current: Promise<Connection> | undefined
  /** Listings run one after another, so that the newest wins. */
  #listed: Promise<unknown> = Promise.resolve()
  #isRelistDue = false
  #failures = 0
  #retry: NodeJS.Timeout | undefined

  constructor(name: string, host: Host, waitSeconds: number) {
    this.#name = name
    this.#host = host
    this.#waitSeconds = waitSeconds
  }

  /** Starts the server, unless it already goes by this entry. With none, it is stopped. */
  use(entry: McpServer | undefined): void {
    const isSame = entry === this.#entry || isDeepStrictEqual(entry, this.#entry)
    this.#entry = entry
    if (isSame) return
    this.#version.abort(new Error('its settings have changed'))
    this.#version = new AbortController()
    clearTimeout(this.#retry)
    this.#failures = 0
    this.#current = this.pending = this.error = undefined
    this.listing = { tools: [], problems: [] }
    if (entry) this.#holdRunsFor(this.#connect())
    else void this.#retireAll()
  }

  async close(): Promise<void> {
    this.use(undefined)
    await Promise.all([...this.#connections].map((connection) => connection.close()))
  }

  async #invoke(tool: string, args: unknown, signal: AbortSignal): Promise<Outcome> {
    const seconds = this.#entry?.timeoutSeconds ?? DEFAULT_TIMEOUT_SECONDS
    let connection: Connection
    try {
      connection = await untilAborted(this.#usable(), signal)
    } catch (error) {
      signal.throwIfAborted()
      return { kind: 'refused', why: `${this.#name} is not available: ${messageOf(error)}` }
    }
    return connection.call(tool, args, seconds, signal)
  }

  /** Of all the callers who find the connection gone, the first replaces it for the rest. */
  async #usable(): Promise<Connection> {
    const current = this.#connect()
    const connection = await current
    if (connection.takesCalls) return connection
    if (this.#current === current) this.#current = undefined
    return this.#connect()
  }

  #connect(): Promise<Connection> {
    const { signal } = this.#version
    this.#current ??= this.#open(signal).catch((error: unknown) => {
      if (!signal.aborted) this.#fail(error)
      throw error
    })
    return this.#current
  }

  async #open(version: AbortSignal): Promise<Connection> {
    clearTimeout(this.#retry)
    const entry = this.#entry
    // The old process goes first, since it may hold a port or a lock.
    await this.#retireAll()
    if (!entry) throw new Error('it has been stopped')
    const target = targetOf(entry, this.#host)
    const { Connection } = await import('./connection.ts')
    version.throwIfAborted()

    const connection: Connection = new Connection(target, this.#host, {
      toolsChanged: () => this.#relist(connection, version),
      closed: () => this.#connections.delete(connection),
    })
    this.#connections.add(connection)
    try {
      await withinStart(version, (signal) => connection.open(signal))
      await this.#list(connection, version)
    } catch (error) {
      void connection.close()
      throw error
    }
    this.#failures = 0
    return connection
  }

  #list(connection: Connection, version: AbortSignal): Promise<void> {
    const turn = this.#listed.then(async () => {
      this.#isRelistDue = false
      const listed = await withinStart(version, (signal) => connection.list(signal))
      const listing = await toListing(this.#name, listed, this.listing.tools, (...call) =>
        this.#invoke(...call),
      )
      version.throwIfAborted()
      this.listing = listing
      this.error = undefined
    })
    this.#listed = turn.catch(() => undefined)
    return turn
  }

  /** A burst of notices costs one listing. If that fails, the next call connects anew. */
  #relist(connection: Connection, version: AbortSignal): void {
    if (this.#isRelistDue || !connection.takesCalls) return
    this.#isRelistDue = true
    const listed = this.#list(connection, version).catch(() => connection.retire())
    if (!this.error) this.#holdRunsFor(listed)
  }

  /** All runs share one wait, so a server that hangs costs it once. */
  #holdRunsFor(work: Promise<unknown>): void {
    const { signal: version } = this.#version
    const patience = AbortSignal.timeout(this.#waitSeconds * 1000)
    const pending = untilAborted(work, patience)
      .catch(() => {
        if (!patience.aborted || version.aborted) return
        this.#report(`it has not listed its tools within ${this.#waitSeconds} s`)
      })
      .then(() => {
        if (this.pending === pending) this.pending = undefined
      })
    this.pending = pending
  }

  #fail(error: unknown): void {
    this.#current = undefined
    this.#report(messageOf(error))
    if (!this.#entry) return
    const pause = Math.min(FIRST_RETRY_MS * 2 ** this.#failures++, LAST_RETRY_MS)
    this.#retry = setTimeout(() => void this.#connect().catch(() => undefined), pause).unref()
  }

  #report(error: string): void {
    if (error !== this.error) this.#host.log(`MCP server ${this.#name}: ${error}`)
    this.error = error
  }

  #retireAll(): Promise<unknown> {
    return Promise.all([...this.#connections].map((connection) => connection.retire()))
  }
}

async function withinStart<T>(
  version: AbortSignal,
  work: (signal: AbortSignal) => Promise<T>,
): Promise<T> {
  version.throwIfAborted()
  const limit = new AbortController()
  const late = () => limit.abort(new Error(`it did not answer within ${START_SECONDS} s`))
  const timer = setTimeout(late, START_SECONDS * 1000)
  try {
    return await untilAborted(work(limit.signal), version)
  } finally {
    clearTimeout(timer)
  }
}
