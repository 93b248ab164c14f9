// Binds the route table to an Ably channel. It takes `request` messages, and publishes `response`,
// `event`, `alert` and `gap`.
import { once } from 'node:events'
import { setTimeout as delay } from 'node:timers/promises'
import type { Host } from '../route.ts'
import { Link, type LinkOptions } from './link.ts'
import { Pages } from './pages.ts'
import { Relay } from './relay.ts'
import { Requests, type Limits } from './requests.ts'
import { abridged } from './size.ts'
import type { AblyStatus } from './status.ts'

const ACKNOWLEDGE_MS = 10_000

export class AblyTransport {
  readonly #host: Host
  readonly #link: Link
  readonly #pages = new Pages()
  readonly #requests: Requests
  readonly #relay: Relay
  readonly #answering = new Set<Promise<void>>()

  constructor(host: Host, options: LinkOptions & Limits) {
    this.#host = host
    this.#link = new Link(host.runtime, options)
    this.#requests = new Requests(host, options, this.#pages)
    this.#relay = new Relay(host.runtime, this.#link)
  }

  /** Connects in the background. */
  start(): void {
    this.#link.on('request', (data) => {
      const answering = this.#answer(data).finally(() => this.#answering.delete(answering))
      this.#answering.add(answering)
    })
    this.#link.on('gap', (gap) => void this.#tell('gap', gap))
    this.#relay.start()
    this.#link.open()
  }

  status(): AblyStatus {
    return this.#link.status
  }

  /** Resolves once Ably has acknowledged. Retrying is the caller's: Ably drops a repeated id. */
  async publishAlert(alert: { id: string }): Promise<void> {
    const link = this.#link
    const { clock } = this.#host.runtime.engine
    const unreachable = () =>
      new Error(`Ably is ${link.status.state}. ${link.status.problem ?? ''}`.trim())
    if (!link.up) throw unreachable()

    const over = new AbortController()
    try {
      await new Promise<void>((resolve, reject) => {
        const late = () => reject(new Error('Ably did not acknowledge in time.'))
        over.signal.addEventListener('abort', clock.at(clock.now() + ACKNOWLEDGE_MS, late))
        once(link, 'down', over).then(() => reject(unreachable()), reject)
        const data = abridged(alert, () => this.#pages.offer(alert))
        link
          .publish('alert', data, alert.id)
          .then(resolve, (error: unknown) => reject(new Error(link.describe(error))))
      })
    } finally {
      over.abort()
    }
  }

  /** For a runtime that has stopped. Answers that are on their way get `drainMs` to leave. */
  async stop(drainMs: number): Promise<void> {
    const drained = Promise.all([...this.#answering, this.#relay.idle()])
    if (this.#link.up) await Promise.race([drained, delay(drainMs, undefined, { ref: false })])
    this.#relay.stop()
    this.#link.close()
    await this.#requests.idle()
    this.#pages.clear()
  }

  async #answer(data: unknown): Promise<void> {
    const response = await this.#requests.answer(data)
    if (response) await this.#tell('response', response)
  }

  /** A client that hears nothing asks again, so a failure is only logged. */
  async #tell(name: string, data: object): Promise<void> {
    await this.#link.publish(name, data).catch((error: unknown) => {
      const problem = this.#link.describe(error)
      this.#host.runtime.log.warn({ problem }, `ably did not take a ${name}`)
    })
  }
}
