// The providers that this process is running, one for each hosted run under way.
import type { Clock } from '../../engine/clock.ts'
import { type Command, Host } from './host.ts'

export class Hosts {
  readonly #records: string
  readonly #clock: Clock
  readonly #running = new Map<string, Host>()

  /** `records` is a folder whose leftover processes are ended at a start. */
  constructor(records: string, clock: Clock) {
    this.#records = records
    this.#clock = clock
  }

  of(runId: string): Host | undefined {
    return this.#running.get(runId)
  }

  runIds(): string[] {
    return [...this.#running.keys()]
  }

  /** Replaces any that the run has. An aborted step starts nothing, as its run may have closed. */
  async start(runId: string, command: Command, signal?: AbortSignal): Promise<Host> {
    const { AcpClient } = await import('../../models/acp/client.ts')
    await this.end(runId)
    signal?.throwIfAborted()
    const host = new Host(AcpClient, command, this.#records, this.#clock)
    this.#running.set(runId, host)
    return host
  }

  async end(runId: string): Promise<void> {
    const host = this.#running.get(runId)
    await host?.end()
    if (this.#running.get(runId) === host) this.#running.delete(runId)
  }

  async close(): Promise<void> {
    await Promise.all(this.runIds().map((runId) => this.end(runId)))
  }
}
