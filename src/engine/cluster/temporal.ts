// How Temporal is reached, and the one thing that is ever asked of it: wake this run.
import { Client, Connection, type TLSConfig } from '@temporalio/client'
import { WAKE, WORKFLOW, type Route } from './route.ts'
import type { drive } from './workflow.ts'

export interface TemporalOptions {
  address: string
  namespace: string
  apiKey?: string
  tls?: TLSConfig | boolean
}

const CALL_MS = 10_000
/** How long a decision that a lost node had taken up stays unmade. */
const DECISION_MS = 5000

export class Temporal {
  readonly #cluster: string
  readonly #connection: Connection
  readonly #client: Client

  /** Connects on first use, and again whenever the connection has been lost. */
  constructor(cluster: string, { namespace, ...connection }: TemporalOptions) {
    this.#cluster = cluster
    const channelArgs = { 'grpc.max_reconnect_backoff_ms': 2000 }
    // With no retries of the client's own: the outbox is what tries again.
    this.#connection = Connection.lazy({ ...connection, channelArgs, interceptors: [] })
    this.#client = new Client({ connection: this.#connection, namespace })
  }

  async wake(runId: string, route: Route): Promise<void> {
    await this.#client.withDeadline(Date.now() + CALL_MS, () =>
      this.#client.workflow.signalWithStart<typeof drive, [Route]>(WORKFLOW, {
        workflowId: `${this.#cluster}/${runId}`,
        taskQueue: this.#cluster,
        workflowTaskTimeout: DECISION_MS,
        args: [runId, route],
        signal: WAKE,
        signalArgs: [route],
      }),
    )
  }

  close(): Promise<void> {
    return this.#connection.close()
  }
}
