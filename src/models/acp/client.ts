// Our side of the Agent Client Protocol. Only `import()` this file: the SDK is slow to load.
import {
  client,
  PROTOCOL_VERSION,
  RequestError,
  type AnyMessage,
  type ClientConnection,
  type ContentBlock,
  type InitializeResponse,
  type PermissionOption,
  type PromptResponse,
  type RequestPermissionResponse,
} from '@agentclientprotocol/sdk/unstable'
import { brand, version } from '../../definitions/brand.ts'
import { fieldsOf, parseJson, stringOf, type Fields } from '../json.ts'

export type { ContentBlock, PromptResponse }

export interface PermissionRequest {
  sessionId: string
  toolCall: Fields
  answer(allow: boolean): void
}

export interface Peer {
  send(line: string): void
  /** As it came, of whatever kind. */
  onUpdate(sessionId: string, update: Fields): void
  onPermission(request: PermissionRequest): void
}

const CANCELLED: RequestPermissionResponse = { outcome: { outcome: 'cancelled' } }

export class AcpClient {
  readonly #peer: Peer
  readonly #connection: ClientConnection
  readonly #unanswered = new Set<(response: RequestPermissionResponse) => void>()
  #incoming: ReadableStreamDefaultController<AnyMessage> | undefined
  #agent: InitializeResponse | undefined

  constructor(peer: Peer) {
    this.#peer = peer
    const readable = new ReadableStream<AnyMessage>({
      start: (controller) => void (this.#incoming = controller),
    })
    const writable = new WritableStream<AnyMessage>({
      write: (message) => peer.send(JSON.stringify(message)),
    })
    this.#connection = client()
      .onRequest('session/request_permission', ({ params }) => {
        return new Promise<RequestPermissionResponse>((resolve) => {
          const answer = (allow: boolean) => {
            this.#unanswered.delete(resolve)
            resolve(choose(params.options, allow))
          }
          this.#unanswered.add(resolve)
          peer.onPermission({ sessionId: params.sessionId, toolCall: params.toolCall, answer })
        })
      })
      .connect({ readable, writable })
  }

  /** Returns false for a line that breaks the protocol. A banner before the greeting does not. */
  receive(line: string): boolean {
    const message = fieldsOf(parseJson(line))
    if (message.jsonrpc !== '2.0') return !this.#agent || line.trim() === ''
    // The SDK would print an update of a kind that it does not know to our stderr.
    if (message.method === 'session/update') {
      const { sessionId, update } = fieldsOf(message.params)
      this.#peer.onUpdate(stringOf(sessionId), fieldsOf(update))
    } else if (!this.#connection.signal.aborted) {
      this.#incoming?.enqueue(message as AnyMessage)
    }
    return true
  }

  get seesImages(): boolean {
    return this.#agent?.agentCapabilities?.promptCapabilities?.image === true
  }

  /** We offer it no files and no terminal: it works with its own. */
  async greet(): Promise<{ name: string; reloads: boolean }> {
    const agent = await this.#connection.agent.request('initialize', {
      protocolVersion: PROTOCOL_VERSION,
      clientInfo: { name: brand.command, version },
      clientCapabilities: { session: { compaction: {}, tokenUsage: {} }, subagents: {} },
    })
    if (agent.protocolVersion !== PROTOCOL_VERSION) {
      throw new Error(`it speaks version ${agent.protocolVersion}, not ${PROTOCOL_VERSION}`)
    }
    this.#agent = agent
    const { name, version: release } = agent.agentInfo ?? { name: 'an ACP agent', version: '' }
    const reloads = agent.agentCapabilities?.loadSession === true
    return { name: `${name} ${release}`.trim(), reloads }
  }

  /** The session `stored` if the agent can reload that, else a new one. */
  async openSession(cwd: string, stored: string | undefined): Promise<string> {
    const { agent } = this.#connection
    const place = { cwd, mcpServers: [] }
    if (stored !== undefined && this.#agent?.agentCapabilities?.loadSession) {
      try {
        await agent.request('session/load', { ...place, sessionId: stored })
        return stored
      } catch (error) {
        if (!(error instanceof RequestError)) throw error
      }
    }
    const sessionId = stringOf(fieldsOf(await agent.request('session/new', place)).sessionId)
    if (!sessionId) throw new Error('it opened a session without an id')
    return sessionId
  }

  prompt(sessionId: string, prompt: ContentBlock[]): Promise<PromptResponse> {
    return this.#connection.agent.request('session/prompt', { sessionId, prompt })
  }

  async cancel(sessionId: string): Promise<void> {
    await this.#connection.agent.notify('session/cancel', { sessionId })
    for (const resolve of this.#unanswered) resolve(CANCELLED)
  }

  /** Whatever is under way rejects. */
  close(): void {
    this.#connection.close()
  }
}

/** Never `allow_always`: the agent would stop asking, and our rules would stop applying. */
function choose(options: PermissionOption[], allow: boolean): RequestPermissionResponse {
  const kinds = allow ? ['allow_once'] : ['reject_once', 'reject_always']
  const [option] = kinds.flatMap((kind) => options.filter((it) => it.kind === kind))
  return option ? { outcome: { outcome: 'selected', optionId: option.optionId } } : CANCELLED
}
