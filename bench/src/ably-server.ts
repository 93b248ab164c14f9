// As much of Ably as its real client needs, on loopback, for the tests and the benchmark. It checks
// keys, signatures, capabilities, expiry and message sizes, and resumes a connection that dropped.
import { createHmac, randomUUID } from 'node:crypto'
import { once } from 'node:events'
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http'
import type { AddressInfo } from 'node:net'
import { json } from 'node:stream/consumers'
import type { ClientOptions, TokenRequest } from 'ably'
import { WebSocketServer, type WebSocket } from 'ws'

const ACK = 1
const NACK = 2
const CONNECTED = 4
const DISCONNECTED = 6
const CLOSE = 7
const CLOSED = 8
const ERROR = 9
const ATTACH = 10
const ATTACHED = 11
const MESSAGE = 15
const AUTH = 17
const RESUMED_FLAG = 4

const MAX_MESSAGE_BYTES = 65_536
const KEY_NAME = 'app.key'
const KEY_SECRET = 'secret-of-the-loopback-app'
export const ABLY_KEY = `${KEY_NAME}:${KEY_SECRET}`

interface Frame {
  action: number
  channel?: string
  msgSerial?: number
  messages?: { id?: string; name?: string; clientId?: string; data?: string }[]
  auth?: { accessToken: string }
}

interface Connection {
  id: string
  /** What the client calls itself, through `options`. */
  name: string
  socket?: WebSocket
  token?: string
  channels: Set<string>
  /** What came while it was away. */
  backlog: Frame[]
}

export class AblyServer {
  readonly tokens = new Map<string, { capability: string; ttl: number; dead?: boolean }>()
  /** The size of each message, as Ably counts it. */
  readonly sizes: number[] = []
  readonly connections = new Map<string, Connection>()
  /** Names of clients that cannot connect. */
  readonly unreachable = new Set<string>()
  /** What becomes of a message, by its name. By default it is delivered. */
  readonly fates = new Map<string, 'ignored' | 'refused'>()
  readonly #http = createServer((request, response) => void this.#exchange(request, response))
  readonly #sockets = new WebSocketServer({ server: this.#http })

  async start(): Promise<this> {
    this.#sockets.on('connection', (socket, { url = '' }) =>
      this.#accept(socket, new URLSearchParams(url.split('?')[1])),
    )
    await once(this.#http.listen(0, '127.0.0.1'), 'listening')
    return this
  }

  /** With these, Ably's client talks to this server and to no other host. */
  options(name: string): ClientOptions {
    const { port } = this.#http.address() as AddressInfo
    return {
      endpoint: '127.0.0.1',
      port,
      tls: false,
      fallbackHosts: [],
      transports: ['web_socket'],
      useBinaryProtocol: false,
      disableConnectivityCheck: true,
      connectivityCheckUrl: `http://127.0.0.1:${port}/`,
      wsConnectivityCheckUrl: `ws://127.0.0.1:${port}/`,
      disconnectedRetryTimeout: 10,
      transportParams: { name },
      logLevel: 0,
    }
  }

  /** Cuts a client off until it is taken out of `unreachable`. After `long`, it cannot resume. */
  drop(name: string, { long = false } = {}): void {
    this.unreachable.add(name)
    for (const connection of this.#named(name)) {
      connection.socket?.terminate()
      connection.socket = undefined
      if (long) this.connections.delete(connection.id)
    }
  }

  /** What Ably does 30 seconds before a token expires. */
  warnOfExpiry(name: string): void {
    for (const { socket } of this.#named(name)) send(socket, { action: AUTH })
  }

  /** Ends a token, and any connection that still rests on it. */
  expire(token: string): void {
    Object.assign(this.tokens.get(token) ?? {}, { dead: true })
    for (const connection of this.connections.values()) {
      if (connection.token !== token) continue
      send(connection.socket, { action: DISCONNECTED, error: refusal(40_142, 'Token expired') })
    }
  }

  close(): void {
    for (const socket of this.#sockets.clients) socket.terminate()
    this.#http.close().closeAllConnections()
  }

  #named(name: string): Connection[] {
    return [...this.connections.values()].filter((connection) => connection.name === name)
  }

  /** Gives a token for a signed request. */
  async #exchange(request: IncomingMessage, response: ServerResponse): Promise<void> {
    response.setHeader('content-type', 'application/json')
    if (request.method !== 'POST') return void response.writeHead(404).end('{}')
    const signed = (await json(request)) as TokenRequest
    const { keyName, ttl = 0, capability, clientId = '', timestamp, nonce, mac } = signed
    const text = [keyName, ttl, capability, clientId, timestamp, nonce, ''].join('\n')
    if (mac !== createHmac('sha256', KEY_SECRET).update(text).digest('base64')) {
      const error = refusal(40_101, 'Invalid signature')
      return void response.writeHead(401).end(JSON.stringify({ error }))
    }
    const token = `token-${randomUUID()}`
    this.tokens.set(token, { capability, ttl })
    response.end(JSON.stringify({ token, capability, issued: timestamp, expires: timestamp + ttl }))
  }

  #accept(socket: WebSocket, query: URLSearchParams): void {
    const name = query.get('name') ?? ''
    if (this.unreachable.has(name)) return socket.terminate()
    const token = query.get('access_token') ?? undefined
    const grant = this.tokens.get(token ?? '')
    if (query.get('key') !== ABLY_KEY && (!grant || grant.dead)) {
      // It quotes the credential, as a careless server might.
      const error = refusal(grant ? 40_142 : 40_101, `Refused ${token ?? query.get('key')}`)
      return send(socket, { action: ERROR, error })
    }
    const fresh: Connection = { id: randomUUID(), name, channels: new Set(), backlog: [] }
    const connection = this.connections.get(query.get('resume') ?? '') ?? fresh
    this.connections.set(connection.id, Object.assign(connection, { socket, token }))
    socket.on('message', (data: Buffer) =>
      this.#handle(connection, JSON.parse(String(data)) as Frame),
    )
    greet(connection)
  }

  #handle(connection: Connection, frame: Frame): void {
    const { socket, channels, backlog } = connection
    const { action, channel = '' } = frame
    if (action === AUTH) {
      connection.token = frame.auth?.accessToken
      greet(connection)
    } else if (action === CLOSE) {
      this.connections.delete(connection.id)
      send(socket, { action: CLOSED })
    } else if (action === MESSAGE) this.#publish(connection, frame)
    else if (action === ATTACH && !this.#may(connection, channel)) {
      send(socket, { action: ERROR, channel, error: refusal(40_160, 'Not permitted') })
    } else if (action === ATTACH) {
      send(socket, { action: ATTACHED, channel, flags: channels.has(channel) ? RESUMED_FLAG : 0 })
      channels.add(channel)
      for (const missed of backlog.splice(0)) send(socket, missed)
    }
  }

  #publish(from: Connection, { channel = '', msgSerial, messages = [] }: Frame): void {
    const counted = messages.flatMap(({ name, clientId, data }) => [name, clientId, data])
    const size = Buffer.byteLength(counted.join(''))
    this.sizes.push(size)
    const fate = this.fates.get(messages[0]?.name ?? '')
    if (fate === 'ignored') return
    if (fate === 'refused' || size > MAX_MESSAGE_BYTES || !this.#may(from, channel)) {
      const error = refusal(40_000, `Refused under ${from.token}`)
      return send(from.socket, { action: NACK, msgSerial, count: 1, error })
    }
    const frame = { action: MESSAGE, id: randomUUID(), channel, messages }
    for (const to of this.connections.values()) {
      if (to === from || !to.channels.has(channel)) continue
      if (to.socket) send(to.socket, frame)
      else to.backlog.push(frame)
    }
    send(from.socket, { action: ACK, msgSerial, count: 1 })
  }

  #may({ token }: Connection, channel: string): boolean {
    if (token === undefined) return true
    return channel in (JSON.parse(this.tokens.get(token)?.capability ?? '{}') as object)
  }
}

function greet({ id, socket }: Connection): void {
  const connectionDetails = { connectionKey: id, maxMessageSize: MAX_MESSAGE_BYTES }
  send(socket, { action: CONNECTED, connectionId: id, connectionDetails })
}

function refusal(code: number, message: string) {
  return { code, message, statusCode: Math.floor(code / 100) }
}

function send(socket: WebSocket | undefined, frame: object): void {
  socket?.send(JSON.stringify(frame))
}
