// The MCP servers of one process. Each has one connection, which all runs share.
import { MAX_MCP_PREFIX, type McpEntries, mcpPrefix } from '../../definitions/mcp.ts'
import { reap } from '../child/records.ts'
import { untilAborted } from '../web/until-aborted.ts'
import type { Listing } from './listing.ts'
import { Server } from './server.ts'
import type { Host } from './target.ts'

export { mcpCommands } from './target.ts'

const DEFAULT_WAIT_SECONDS = 10

export interface McpOptions extends Host {
  /** How long runs wait for a server that is starting before they go on without it. */
  waitSeconds?: number
}

export class McpServers {
  readonly #options: McpOptions
  /** A server stays here once used, so that tools handed out earlier follow its current entry. */
  readonly #servers = new Map<string, Server>()
  #entries: McpEntries = {}
  #misnamed = new Map<string, string>()
  #isClosed = false

  constructor(options: McpOptions) {
    this.#options = options
  }

  /**
   * The tools of the servers in `names`, or of all if it is empty, by server and then by tool.
   * `entries` are all that are configured now: a server that is no longer among them is stopped.
   */
  async tools(entries: McpEntries, names: string[], signal: AbortSignal): Promise<Listing> {
    signal.throwIfAborted()
    if (this.#isClosed) throw new Error('The MCP servers have been stopped.')
    if (entries !== this.#entries) this.#adopt(entries)

    const wanted = [...new Set(names.length > 0 ? names : Object.keys(entries))].sort()
    const found = wanted.map((name) => ({ name, ...this.#find(name) }))
    const pending = found.flatMap(({ server }) => server?.pending ?? [])
    if (pending.length > 0) await untilAborted(Promise.all(pending), signal)

    const all: Listing = { tools: [], problems: [] }
    for (const { name, server, error = server?.error } of found) {
      if (error) all.problems.push({ name, error })
      all.tools.push(...(server?.listing.tools ?? []))
      all.problems.push(...(server?.listing.problems ?? []))
    }
    return all
  }

  /** Ends the servers that an earlier process left behind when it was killed. */
  reap(): Promise<void> {
    return reap(this.#options.folder)
  }

  async close(): Promise<void> {
    this.#isClosed = true
    await Promise.all([...this.#servers.values()].map((server) => server.close()))
  }

  #adopt(entries: McpEntries): void {
    this.#entries = entries
    this.#misnamed = misnamed(Object.keys(entries))
    for (const [name, server] of this.#servers) {
      server.use(this.#misnamed.has(name) ? undefined : entries[name])
    }
  }

  #find(name: string): { server?: Server; error?: string } {
    if (!Object.hasOwn(this.#entries, name)) return { error: 'mcpServers has no such entry' }
    if (this.#misnamed.has(name)) return { error: this.#misnamed.get(name) }
    const { waitSeconds = DEFAULT_WAIT_SECONDS } = this.#options
    const server = this.#servers.getOrInsertComputed(
      name,
      () => new Server(name, this.#options, waitSeconds),
    )
    server.use(this.#entries[name])
    return { server }
  }
}

/** A rule for one server must never cover the tools of another, so no two may share a prefix. */
function misnamed(names: string[]): Map<string, string> {
  const problems = new Map<string, string>()
  for (const name of names) {
    const prefix = mcpPrefix(name)
    const rival = names.find((other) => other !== name && mcpPrefix(other) === prefix)
    if (prefix.length > MAX_MCP_PREFIX) problems.set(name, 'its name is too long: shorten it')
    else if (rival !== undefined && prefix !== `mcp__${name}__`) {
      problems.set(name, `its tools would be named like those of ${rival}: rename it`)
    }
  }
  return problems
}
