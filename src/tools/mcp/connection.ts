// One session with one server. It is never reopened: after a failure there is a new one.
// This is the only way to the SDK, so that a process with no MCP server never loads it.
import { Client } from '@modelcontextprotocol/sdk/client/index.js'
import type { Transport } from '@modelcontextprotocol/sdk/shared/transport.js'
import {
  type ClientRequest,
  McpError,
  ResultSchema,
  ToolListChangedNotificationSchema,
} from '@modelcontextprotocol/sdk/types.js'
import { brand, version } from '../../definitions/brand.ts'
import { messageOf } from '../../definitions/error.ts'
import type { JsonObject } from '../../definitions/json.ts'
import { untilAborted } from '../web/until-aborted.ts'
import { httpTransport, Refused, STREAM_BROKE } from './http.ts'
import { StdioTransport } from './stdio.ts'
import type { Endpoint, Host, Program } from './target.ts'

const MAX_PAGES = 1000
const PING_MS = 10_000
/** Signals set the limits here. The SDK insists on a timer of its own, so it gets the longest. */
const NEVER_MS = 2 ** 31 - 1

export type Outcome =
  | { kind: 'answered'; result: JsonObject }
  /** The call did not run, or the server says that it failed. `stale`: a new session may help. */
  | { kind: 'refused' | 'stale'; why: string }
  /** It was sent, and no more is known. */
  | { kind: 'lost'; why: string }
  | { kind: 'timeout'; seconds: number }

interface Events {
  toolsChanged(): void
  closed(): void
}

export class Connection {
  readonly #client = new Client({ name: brand.command, version })
  readonly #link: { transport: Transport; close(): Promise<void> }
  readonly #events: Events
  #calls = 0
  #isRetired = false
  #closing: Promise<void> | undefined

  constructor(target: Program | Endpoint, host: Host, events: Events) {
    if (target.type === 'stdio') {
      const transport = new StdioTransport(target, host.folder)
      this.#link = { transport, close: () => transport.close() }
    } else this.#link = httpTransport(target, host.project.env)
    this.#events = events
    this.#client.onclose = () => void this.close()
  }

  get takesCalls(): boolean {
    return !this.#isRetired
  }

  async open(signal: AbortSignal): Promise<void> {
    const connected = this.#client.connect(this.#link.transport, { timeout: NEVER_MS })
    await this.#explained(untilAborted(connected, signal))
    // Not sooner: a server cannot be asked for its tools before this point.
    this.#client.setNotificationHandler(ToolListChangedNotificationSchema, () =>
      this.#events.toolsChanged(),
    )
  }

  /** Every page, unchecked: the SDK's own listing fails as a whole over one bad tool. */
  async list(signal: AbortSignal): Promise<unknown[]> {
    if (!this.#client.getServerCapabilities()?.tools) return []
    let tools: unknown[] = []
    let cursor: string | undefined
    for (let pages = 0; pages < MAX_PAGES; pages++) {
      const request = this.#request({ method: 'tools/list', params: { cursor } })
      const page = await this.#explained(untilAborted(request, signal))
      if (!Array.isArray(page.tools)) throw new Error('its list of tools is not a list')
      tools = tools.concat(page.tools)
      if (typeof page.nextCursor !== 'string' || page.nextCursor === '') return tools
      cursor = page.nextCursor
    }
    throw new Error(`its list of tools has more than ${MAX_PAGES} pages`)
  }

  /** Throws only on the signal, after telling the server that the call is cancelled. */
  async call(name: string, args: unknown, seconds: number, signal: AbortSignal): Promise<Outcome> {
    signal.throwIfAborted()
    if (this.#isRetired) return { kind: 'stale', why: 'the connection had just closed' }
    // The SDK never lets go of a signal, so it gets one that ends with the call.
    const ending = new AbortController()
    const end = () => ending.abort()
    const timer = setTimeout(end, seconds * 1000)
    signal.addEventListener('abort', end)
    this.#calls++
    try {
      const params = { name, arguments: args as JsonObject }
      const result = await this.#request({ method: 'tools/call', params }, ending.signal)
      return { kind: 'answered', result }
    } catch (error) {
      signal.throwIfAborted()
      if (!ending.signal.aborted) return this.#judge(error)
      void this.#checkPulse()
      return { kind: 'timeout', seconds }
    } finally {
      clearTimeout(timer)
      signal.removeEventListener('abort', end)
      this.#calls--
      if (this.#isRetired) void this.retire()
    }
  }

  /** Takes no more calls, and closes after those under way. It waits only if there are none. */
  async retire(): Promise<void> {
    this.#isRetired = true
    if (this.#calls === 0) await this.close()
  }

  close(): Promise<void> {
    this.#isRetired = true
    // Deferred, because a transport that closes calls back here.
    this.#closing ??= Promise.resolve()
      .then(() => this.#link.close())
      .finally(() => this.#events.closed())
    return this.#closing
  }

  #request(request: ClientRequest, signal?: AbortSignal): Promise<JsonObject> {
    return this.#client.request(request, ResultSchema, { signal, timeout: NEVER_MS })
  }

  #judge(error: unknown): Outcome {
    // Error codes prove nothing: servers use the SDK's code for a closed connection as their own.
    const isReply = error instanceof McpError && error.data !== STREAM_BROKE && !this.#closing
    if (isReply) return { kind: 'refused', why: error.message }
    this.#isRetired = true
    if (!(error instanceof Refused)) return { kind: 'lost', why: this.#describe(error) }
    return { kind: error.mayBeStale ? 'stale' : 'refused', why: error.message }
  }

  /** A slow call leaves the server in use. A server that answers nothing at all is replaced. */
  async #checkPulse(): Promise<void> {
    const silence = AbortSignal.timeout(PING_MS)
    await untilAborted(this.#request({ method: 'ping' }), silence).catch(() => undefined)
    if (silence.aborted) await this.retire()
  }

  #explained<T>(work: Promise<T>): Promise<T> {
    return work.catch((error: unknown) => {
      throw new Error(this.#describe(error), { cause: error })
    })
  }

  #describe(error: unknown): string {
    const { transport } = this.#link
    const what = messageOf(error).replace(/^MCP error -32000: /, '')
    const words = transport instanceof StdioTransport && transport.lastWords
    return words ? `${what}. Its last output: ${words}` : what
  }
}
