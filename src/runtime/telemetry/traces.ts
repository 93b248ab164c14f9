// Whether, and how, the standard OTEL_* variables ask for traces. Nothing is loaded unless they do.
import type { Runtime } from '../runtime.ts'
import { observe } from './commits.ts'
import type { Spans } from './spans.ts'

/** Returns the function that sends what is left. */
export function startTraces(runtime: Runtime): () => Promise<void> {
  const { engine, services, log } = runtime
  const protocol = protocolOf(services.catalog.project.env)
  if (protocol !== 'http/protobuf' && protocol !== 'http/json') {
    if (protocol) log.warn({ protocol }, 'no traces are sent: use http/protobuf or http/json')
    return async () => {}
  }

  // Commits queue behind the loading, and behind each other.
  const spans = import('./spans.ts').then(({ Spans }) => Spans.open(runtime, protocol))
  let queue = spans.then(() => {}, engine.report)
  const enqueue = (work: (spans: Spans) => unknown) => {
    queue = queue.then(() => spans.then(work, () => {})).then(() => {}, engine.report)
  }
  observe(engine, {
    step: (run, step) => enqueue((it) => it.step(run, step)),
    end: (run, outcome) => enqueue((it) => it.run(run, outcome)),
  })
  return async () => {
    enqueue((it) => it.close())
    await queue
  }
}

function protocolOf(env: NodeJS.ProcessEnv): string | undefined {
  const setting = (name: string) =>
    env[`OTEL_EXPORTER_OTLP_TRACES_${name}`] || env[`OTEL_EXPORTER_OTLP_${name}`]
  const exporters = env.OTEL_TRACES_EXPORTER || (setting('ENDPOINT') ? 'otlp' : '')
  const wanted = /\botlp\b/i.test(exporters) && env.OTEL_SDK_DISABLED?.toLowerCase() !== 'true'
  return wanted ? setting('PROTOCOL') || 'http/protobuf' : undefined
}
