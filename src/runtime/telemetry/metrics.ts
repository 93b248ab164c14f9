// Counts are kept in plain maps from the start. Prometheus's client is loaded by the first scrape,
// so a server that nobody scrapes never pays for it.
import type { Registry } from 'prom-client'
import { brand } from '../../definitions/brand.ts'
import { inspect } from '../runs.ts'
import type { Runtime } from '../runtime.ts'
import { countRuns } from '../status.ts'
import { observe, type ModelCall } from './commits.ts'
import { Tally } from './tally.ts'

export const METRICS_TYPE = 'text/plain; version=0.0.4; charset=utf-8'

const PREFIX = `${brand.variablePrefix.toLowerCase()}_`
const COUNTERS = {
  runs_ended_total: { help: 'Runs that have ended.', labelNames: ['agent', 'mode', 'status'] },
  steps_total: { help: 'Steps committed.', labelNames: ['step', 'outcome'] },
  step_seconds_total: { help: 'Time spent in steps.', labelNames: ['step'] },
  tokens_total: { help: 'Tokens; cache is part of input.', labelNames: ['agent', 'model', 'kind'] },
  cost_total: { help: 'The cost of model calls, where known.', labelNames: ['agent', 'model'] },
}
const CALL_SECONDS = [0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 120, 300, 600]

class Metrics {
  readonly #runtime: Runtime
  /** What has been counted since the last scrape. */
  readonly #unscraped = new Tally()
  #registry: Promise<Registry> | undefined
  #timeCall: ((model: string, seconds: number) => void) | undefined

  constructor(runtime: Runtime) {
    this.#runtime = runtime
    observe(runtime.engine, {
      end: ({ agent, mode }, { status }) => this.#add('runs_ended_total', [agent, mode, status], 1),
      step: ({ agent }, { name, outcome, startedAt, endedAt, detail }) => {
        const seconds = outcome === 'interrupted' ? 0 : Math.max(0, endedAt - startedAt) / 1000
        this.#add('steps_total', [name, outcome], 1)
        this.#add('step_seconds_total', [name], seconds)
        const { model, usage } = (detail ?? {}) as ModelCall
        if (!model || !usage) return
        this.#timeCall?.(model, seconds)
        for (const kind of ['input', 'output', 'cache'] as const) {
          this.#add('tokens_total', [agent, model, kind], usage[kind])
        }
        if (usage.cost !== null) this.#add('cost_total', [agent, model], usage.cost)
      },
    })
  }

  async scrape(): Promise<string> {
    return (await (this.#registry ??= this.#register())).metrics()
  }

  #add(name: keyof typeof COUNTERS, labels: string[], amount: number): void {
    this.#unscraped.under(name).add(labels, Math.max(0, amount))
  }

  async #register(): Promise<Registry> {
    const client = await import('prom-client')
    const registry = new client.Registry()
    const registers = [registry]
    client.collectDefaultMetrics({ register: registry })

    for (const [name, terms] of Object.entries(COUNTERS)) {
      const collect = () => {
        for (const [labels, amount] of this.#unscraped.under(name).take()) {
          counter.labels(...labels).inc(amount)
        }
      }
      const counter = new client.Counter({ name: PREFIX + name, ...terms, registers, collect })
    }

    const runs = new client.Gauge({
      name: `${PREFIX}runs`,
      help: 'Stored runs.',
      labelNames: ['status'],
      registers,
      collect: async () => {
        const counts = Object.entries(await countRuns(this.#runtime))
        for (const [status, count] of counts) runs.set({ status }, count)
      },
    })
    const needingPerson = new client.Gauge({
      name: `${PREFIX}runs_needing_person`,
      help: 'Runs that will not go on without a person.',
      registers,
      collect: async () => {
        const row = await inspect(this.#runtime, (sql) =>
          sql.get<{ count: number }>('SELECT COUNT(*) AS count FROM runs WHERE needs_person = 1'),
        )
        needingPerson.set(row?.count ?? 0)
      },
    })
    const calls = new client.Histogram({
      name: `${PREFIX}model_call_seconds`,
      help: 'How long answered model calls took, since the first scrape.',
      labelNames: ['model'],
      buckets: CALL_SECONDS,
      registers,
    })
    this.#timeCall = (model, seconds) => calls.observe({ model }, seconds)
    return registry
  }
}

const started = new WeakMap<Runtime, Metrics>()

/** Begins to count, unless that has begun. */
export function startMetrics(runtime: Runtime): Pick<Metrics, 'scrape'> {
  return started.getOrInsertComputed(runtime, () => new Metrics(runtime))
}
