// The CLI is a client of the API. With no server, the command hosts the API itself.
import { randomUUID } from 'node:crypto'
import { readFileSync } from 'node:fs'
import { setTimeout as delay } from 'node:timers/promises'
import type { ErrorBody } from '../api/errors.ts'
import type { Project } from '../definitions/project.ts'
import type { Page } from '../runtime/views.ts'
import { exchange } from './exchange.ts'
import { CliError, codeOf, EXIT, wrongCall } from './exit.ts'
import type { Invocation } from './invocation.ts'
import { findServer, type Presence } from './presence.ts'
import type { Server } from './server.ts'
import { devoteProcessTo } from './signals.ts'
import { tell } from './terminal.ts'

type Query = Record<string, string | number | undefined>

/** How long to look for a server that is starting, stopping or being restarted. */
const PATIENCE_MS = 10_000

export class Client {
  readonly #project: Project
  #server: Promise<Presence & { secret: string }>
  /** The server in this process, if there is one. */
  hosted: Server | undefined

  constructor(project: Project, presence?: Presence) {
    this.#project = project
    this.#server = this.#connect(presence, true)
  }

  async ready(): Promise<Presence> {
    return this.#server
  }

  get<T>(path: string, query?: Query, signal?: AbortSignal): Promise<T> {
    return this.#request('GET', path, query, undefined, signal)
  }

  post<T>(path: string, body?: unknown, query?: Query): Promise<T> {
    return this.#request('POST', path, query, body)
  }

  /** Every item of a list. */
  async all<Item>(path: string, query?: Query): Promise<Item[]> {
    const items: Item[] = []
    let cursor: string | undefined
    do {
      const page = await this.get<Page<Item>>(path, { ...query, limit: 1000, cursor })
      items.push(...page.items)
      cursor = page.nextCursor ?? undefined
    } while (cursor !== undefined)
    return items
  }

  async #request<T>(
    method: string,
    path: string,
    query: Query = {},
    body?: unknown,
    signal?: AbortSignal,
  ): Promise<T> {
    const given = Object.entries(query).filter(([, value]) => value !== undefined)
    const search = new URLSearchParams(
      given.map(([name, value]): [string, string] => [name, String(value)]),
    )
    // The key makes it safe to send the request again to the next server.
    const key = randomUUID()
    for (;;) {
      const connection = this.#server
      const { url, secret, passing, id } = await connection
      const headers = { authorization: `Bearer ${secret}`, 'idempotency-key': key }
      const reply = await exchange(
        `${url}${path}?${search.toString()}`,
        { method, headers, signal },
        body,
      ).catch((error: unknown) => {
        if (!/^(ECONNREFUSED|ECONNRESET|EPIPE)$/.test(codeOf(error) ?? '')) throw error
      })
      if (reply && reply.status < 400) return reply.body as T
      const error = (reply?.body as ErrorBody | undefined)?.error
      if (error && error.code !== 'shutting_down') throw new CliError(error.code, error.message)
      if (this.hosted) throw new CliError('server_gone', 'The command was stopped.')
      // A server that was stopped on purpose is waited for, but not replaced.
      if (this.#server === connection) this.#server = this.#connect(undefined, passing, id)
    }
  }

  async #connect(known: Presence | undefined, mayHost: boolean, lost?: string) {
    const deadline = Date.now() + PATIENCE_MS
    for (let presence = known; ; presence = undefined) {
      presence ??= await findServer(this.#project)
      if (presence && presence.id === lost && Date.now() < deadline - PATIENCE_MS / 2)
        presence = undefined
      else if (mayHost) presence ??= await this.#host(Date.now() > deadline)
      if (presence) return { ...presence, secret: readFileSync(presence.secretFile, 'utf8').trim() }
      if (Date.now() > deadline && !mayHost) {
        throw new CliError(
          'server_gone',
          'The server has stopped. Its runs go on when it starts again.',
        )
      }
      await delay(50 + Math.random() * 100)
    }
  }

  /** Nothing, if another process has the database and has yet to say where it serves. */
  async #host(lastTry: boolean): Promise<Presence | undefined> {
    const { ensureTrusted } = await import('./trusting.ts')
    await ensureTrusted(this.#project)
    const { startServer } = await import('./server.ts')
    try {
      this.hosted = await startServer(this.#project, { passing: true })
      devoteProcessTo(this.hosted, () => process.exit(EXIT.interrupted))
      return this.hosted.presence
    } catch (error) {
      if (lastTry || codeOf(error) !== 'storage_locked') throw error
      return undefined
    }
  }
}

/** Gives a command its client. If it hosts the API, it stays until what it set going has settled. */
export function withClient<T>(command: (client: Client, invocation: Invocation) => Promise<T>) {
  return async (invocation: Invocation): Promise<T> => {
    const { project } = invocation
    const presence = await findServer(project)
    if (invocation.flag('detach') && (!presence || presence.passing)) {
      throw wrongCall(
        `--detach needs a server to leave the run with. Start one: ${invocation.suggest('start')}`,
      )
    }
    const client = new Client(project, presence)
    try {
      const { passing, pid } = await client.ready()
      if (passing && !client.hosted) {
        tell(`Another command (pid ${pid}) serves this one, with its own environment.`, 'dim')
      }
      return await command(client, invocation)
    } finally {
      await client.hosted?.settle(() =>
        tell('Waiting for the other work that this started. Ctrl-C leaves it for later.', 'dim'),
      )
      await client.hosted?.stop()
    }
  }
}

export function runPath(id: string, ...rest: string[]): string {
  return `/runs/${[id, ...rest].map(encodeURIComponent).join('/')}`
}
