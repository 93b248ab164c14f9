// The connection to one channel. Ably's client reconnects, resumes and renews tokens by itself.
// This adds what it leaves out: trying again after a refusal, and telling when messages were lost.
import { EventEmitter } from 'node:events'
import Ably from 'ably'
import { messageOf } from '../../definitions/error.ts'
import type { Runtime } from '../../runtime/runtime.ts'
import { time } from '../../runtime/views.ts'
import type { AblyStatus } from './status.ts'

/** What a token endpoint answers, or why it never will until someone does something. */
export type Grant = { token: unknown } | { refused: string }

export interface LinkOptions {
  channel: string
  auth: { key: string } | { grant(): Promise<Grant> }
  /** The user's, for Ably's client. */
  options: object
}

interface Happenings {
  request: [data: unknown]
  /** `since` is when messages began to be lost: null if before this process started. */
  gap: [{ since: string | null; until: string }]
  up: []
  down: []
}

type Token = Ably.TokenDetails | Ably.TokenRequest | string

const RETRY_MS = 30_000

export class Link extends EventEmitter<Happenings> {
  readonly #runtime: Runtime
  readonly #client: Ably.Realtime
  readonly #channel: Ably.RealtimeChannel
  readonly #status: AblyStatus
  #downSince: number | null = null
  #cancelRetry: (() => void) | undefined

  constructor(runtime: Runtime, { channel, auth, options }: LinkOptions) {
    super()
    this.setMaxListeners(0)
    this.#runtime = runtime
    this.#status = { state: 'connecting', channel, problem: null, lastGap: null }
    this.#client = new Ably.Realtime({
      ...options,
      ...('key' in auth ? auth : { authCallback: authCallback(() => auth.grant()) }),
      autoConnect: false,
      echoMessages: false,
      // Its log is not redacted. What matters in it reaches ours as a change of state.
      logLevel: 0,
    })
    this.#channel = this.#client.channels.get(channel, { attachOnSubscribe: false })
  }

  get status(): AblyStatus {
    return { ...this.#status }
  }

  get up(): boolean {
    return this.#status.state === 'connected'
  }

  open(): void {
    this.#client.connection.on(['disconnected', 'suspended', 'failed'], (change) =>
      this.#lost(change),
    )
    this.#channel.on((change) => {
      if (change.current === 'attached') this.#attached(change.resumed)
      else if (change.current === 'attaching') this.#reattaching()
      else this.#lost(change)
    })
    void this.#channel.subscribe('request', ({ data }) => this.emit('request', data))
    this.#connect()
  }

  /** Resolves once Ably has acknowledged. Through a short drop, the message is held and resent. */
  async publish(name: string, data: object, id?: string): Promise<void> {
    await this.#channel.publish({ name, data, id })
  }

  /** Ably's token is known only here, and an error that quotes it is its one way out. */
  describe(error: unknown): string {
    const { tokenDetails } = this.#client.auth as { tokenDetails?: Ably.TokenDetails | null }
    const known = this.#runtime.services.secrets().redact(messageOf(error))
    return tokenDetails ? known.replaceAll(tokenDetails.token, '[REDACTED]') : known
  }

  close(): void {
    this.#cancelRetry?.()
    this.#client.connection.off()
    this.#channel.off()
    this.#channel.unsubscribe()
    this.#client.close()
    this.#down('disconnected')
  }

  #connect(): void {
    this.#client.connect()
    // A failure is also a change of state, and is dealt with as one.
    this.#channel.attach().catch(() => {})
  }

  #attached(resumed: boolean): void {
    const { engine, log } = this.#runtime
    const now = engine.clock.now()
    const since = time(this.up ? now : this.#downSince)
    const until = time(now)
    Object.assign(this.#status, { state: 'connected', problem: null })
    if (!resumed && since !== null) {
      this.#status.lastGap = { since, until }
      log.warn({ since, until }, 'ably reconnected after a gap')
    } else log.info({ channel: this.#status.channel }, 'ably connected')
    if (!resumed) this.emit('gap', { since, until })
    this.emit('up')
  }

  #reattaching(): void {
    if (this.up) this.#down('disconnected')
  }

  #lost({ current, reason }: Ably.ConnectionStateChange | Ably.ChannelStateChange): void {
    const { engine, log } = this.#runtime
    const problem = this.describe(reason?.cause ?? reason ?? `The channel is ${current}.`)
    if (problem !== this.#status.problem) log.warn({ problem }, `ably ${current}`)
    this.#status.problem = problem
    this.#down(current === 'failed' ? 'failed' : 'disconnected')
    if (current !== 'failed') return
    // A new login puts it right without a restart.
    this.#cancelRetry?.()
    this.#cancelRetry = engine.clock.at(engine.clock.now() + RETRY_MS, () => this.#connect())
  }

  #down(state: AblyStatus['state']): void {
    if (this.up) this.#downSince = this.#runtime.engine.clock.now()
    this.#status.state = state
    this.emit('down')
  }
}

/** To Ably's client, a 403 fails the connection and any other error is a reason to try again. */
function authCallback(grant: () => Promise<Grant>): Ably.AuthOptions['authCallback'] {
  return (_parameters, callback) => {
    grant().then(
      (answer) =>
        'token' in answer
          ? callback(null, answer.token as Token)
          : callback(new Ably.ErrorInfo(answer.refused, 40_300, 403), null),
      (error: unknown) => callback(new Ably.ErrorInfo(messageOf(error), 40_170, 401), null),
    )
  }
}
