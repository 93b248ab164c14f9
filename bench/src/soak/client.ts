// A careful client of a server that may be killed at any moment, and the person behind it.
import { randomUUID } from 'node:crypto'
import { setTimeout as delay } from 'node:timers/promises'
import { exchange } from '../../../dist/cli/exchange.js'
import type { Page, RunView } from '../../../dist/runtime/views.js'
import type { Instance } from '../instance.ts'

const PAUSE_MS = 50

export class Client {
  /** How often it acted for each reason that needs a person. */
  readonly attended = new Map<string, number>()
  readonly #instance: Instance
  readonly #deadline: number

  /** Once `seconds` have passed, every request throws. That bounds all the loops that make one. */
  constructor(instance: Instance, seconds: number) {
    this.#instance = instance
    this.#deadline = performance.now() + seconds * 1000
  }

  get<T>(path: string): Promise<T> {
    return this.#succeed('GET', path)
  }

  post<T = RunView>(path: string, body?: unknown): Promise<T> {
    return this.#succeed('POST', path, body)
  }

  async completed({ id }: { id: string }): Promise<RunView> {
    for (;;) {
      const run = await this.get<RunView>(`/runs/${id}?wait=5`)
      if (run.status === 'completed') return run
      if (run.endedAt) throw new Error(`A run did not complete: ${JSON.stringify(run)}`)
      if (run.settled) await delay(PAUSE_MS)
    }
  }

  /** Approves, answers and resumes whatever needs a person, until `work` is done. */
  async attend<T>(work: Promise<T>): Promise<T> {
    let working = true
    const attending = async () => {
      while (working) {
        const { items } = await this.get<Page<RunView>>('/runs?needsPerson=true')
        await Promise.all([delay(PAUSE_MS), ...items.map((run) => this.#help(run))])
      }
    }
    const [result] = await Promise.all([work.finally(() => (working = false)), attending()])
    return result
  }

  async #help({ id, waiting }: RunView): Promise<void> {
    if (!waiting) return
    const { id: waitId, reason } = waiting
    const answer = { approval: { approve: true }, question: { message: 'Yes.' } }[reason]
    const { status, body } = answer
      ? await this.#send('POST', `/runs/${id}/respond`, { waitId, ...answer })
      : await this.#send('POST', `/runs/${id}/resume`)
    // A 409 means that an earlier attempt got through, and only its answer was lost.
    if (status >= 300 && status !== 409) throw new Error(`${reason}: ${JSON.stringify(body)}`)
    this.attended.set(reason, (this.attended.get(reason) ?? 0) + 1)
  }

  async #succeed<T>(method: string, path: string, body?: unknown): Promise<T> {
    const reply = await this.#send(method, path, body)
    if (reply.status >= 300) throw new Error(`${method} ${path}: ${JSON.stringify(reply.body)}`)
    return reply.body as T
  }

  /** A request that gets no answer is sent again, under the same key. */
  async #send(method: string, path: string, body?: unknown) {
    const key = { 'idempotency-key': randomUUID() }
    while (performance.now() < this.#deadline) {
      try {
        const { url, headers } = this.#instance.address
        const signal = AbortSignal.timeout(30_000)
        return await exchange(url + path, { method, headers: { ...headers, ...key }, signal }, body)
      } catch {
        await delay(PAUSE_MS)
      }
    }
    throw new Error(`Time ran out at ${method} ${path}`)
  }
}
