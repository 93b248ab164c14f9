// Tells the other nodes which runs have changed, over PostgreSQL's LISTEN and NOTIFY.
//
// News is sent after its commit and in batches, because a NOTIFY inside each would have all commits
// queue on one lock. So it can be lost, and it is only ever a hint to read the store.
import { hash } from 'node:crypto'
import { Client } from 'pg'
import type { News } from '../dispatcher.ts'

const GATHER_MS = 5
const RECONNECT_MS = 1000
const PATIENCE_MS = 10_000
/** Of ids in one notification, which holds 8,000 bytes. */
const MOST_CHARS = 7000

export interface NewswireOptions {
  url: string
  cluster: string
  hear(news: News): void
  /** The connection is new, so anything may have been missed. */
  onConnect(): void
}

export class Newswire {
  readonly #options: NewswireOptions
  readonly #channel: string
  readonly #unsent = { runs: new Set<string>(), events: new Set<string>() }
  #client: Client | undefined
  #sending = Promise.resolve()
  #gathering: NodeJS.Timeout | undefined
  #reconnecting: NodeJS.Timeout | undefined
  #closed = false

  constructor(options: NewswireOptions) {
    this.#options = options
    this.#channel = `news_${hash('sha256', options.cluster).slice(0, 16)}`
  }

  /** Never rejects, and goes on trying. An outage is for the store's own connections to report. */
  async connect(): Promise<void> {
    const client = new Client({
      connectionString: this.#options.url,
      connectionTimeoutMillis: PATIENCE_MS,
      query_timeout: PATIENCE_MS,
      keepAlive: true,
      keepAliveInitialDelayMillis: PATIENCE_MS,
    })
    client.on('error', () => void client.end())
    client.once('end', () => {
      if (this.#client === client) this.#client = undefined
      if (!this.#closed) this.#reconnecting = setTimeout(() => void this.connect(), RECONNECT_MS)
    })
    try {
      await client.connect()
      await client.query(`SET synchronous_commit = off; LISTEN ${this.#channel}`)
      const { rows } = await client.query<{ pid: number }>('SELECT pg_backend_pid() AS pid')
      if (this.#closed) return await client.end()
      client.on('notification', ({ processId, payload }) => {
        if (payload && processId !== rows[0]?.pid) this.#options.hear(JSON.parse(payload) as News)
      })
      this.#client = client
      this.#options.onConnect()
    } catch {
      await client.end()
    }
  }

  tell(kind: keyof News, runId: string): void {
    if (this.#closed) return
    this.#unsent[kind].add(runId)
    this.#gathering ??= setTimeout(() => void this.#send(), GATHER_MS)
  }

  async close(): Promise<void> {
    this.#closed = true
    clearTimeout(this.#reconnecting)
    await this.#send()
    await this.#client?.end()
  }

  #send(): Promise<void> {
    clearTimeout(this.#gathering)
    return (this.#sending = this.#sending.then(async () => {
      for (let news; (news = this.#take());) {
        const values = [this.#channel, JSON.stringify(news)]
        await this.#client?.query('SELECT pg_notify($1, $2)', values).catch(() => {})
      }
      this.#gathering = undefined
    }))
  }

  #take(): News | undefined {
    const news: News = { runs: [], events: [] }
    let chars = 0
    for (const kind of ['runs', 'events'] as const) {
      for (const id of this.#unsent[kind]) {
        if (chars > MOST_CHARS) return news
        chars += id.length + 3
        news[kind].push(id)
        this.#unsent[kind].delete(id)
      }
    }
    return chars > 0 ? news : undefined
  }
}
