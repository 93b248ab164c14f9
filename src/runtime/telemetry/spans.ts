// A run as a trace in the GenAI conventions. Every id follows from the run's, and every span from a
// commit, so whichever process advances a run adds to the same trace and has nothing to remember.
import { hash } from 'node:crypto'
import {
  ROOT_CONTEXT,
  SpanKind,
  SpanStatusCode,
  trace,
  TraceFlags,
  type Attributes,
  type Span,
  type Tracer,
} from '@opentelemetry/api'
import {
  defaultResource,
  detectResources,
  envDetector,
  resourceFromAttributes,
} from '@opentelemetry/resources'
import { BatchSpanProcessor, TracerProvider, type SpanExporter } from '@opentelemetry/sdk-trace'
import { brand, version } from '../../definitions/brand.ts'
import type { Outcome, Run, StepRecord } from '../../engine/records.ts'
import { givenTo } from '../../steps/given.ts'
import type { AgentState, TokenUsage } from '../../steps/state.ts'
import { outputText } from '../../steps/task-report.ts'
import type { Runtime } from '../runtime.ts'
import type { ModelCall } from './commits.ts'
import { sdkOptions } from './sdk-options.ts'

const OWN = brand.command
const CAPTURE = 'OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT'

/** Step 0 is the run itself. */
function idsOf(runId: string, seq = 0) {
  return {
    traceId: hash('sha256', runId).slice(0, 32),
    spanId: hash('sha256', `${runId} ${seq}`).slice(0, 16),
  }
}

export class Spans {
  readonly #runtime: Runtime
  readonly #provider: TracerProvider
  readonly #tracer: Tracer
  /** What the SDK is given when it asks for new ids. */
  #next = idsOf('')

  static async open(runtime: Runtime, protocol: 'http/protobuf' | 'http/json'): Promise<Spans> {
    const { OTLPTraceExporter } = await (protocol === 'http/json'
      ? import('@opentelemetry/exporter-trace-otlp-http')
      : import('@opentelemetry/exporter-trace-otlp-proto'))
    const otlp = new OTLPTraceExporter()
    return new Spans(runtime, {
      shutdown: () => otlp.shutdown(),
      export: (spans, done) =>
        otlp.export(spans, (result) => {
          const { error } = result
          if (error) runtime.log.warn({ error: error.message }, 'spans could not be sent')
          done(result)
        }),
    })
  }

  private constructor(runtime: Runtime, exporter: SpanExporter) {
    this.#runtime = runtime
    const { sampler, spanLimits, batching } = sdkOptions(runtime.services.catalog.project.env)
    this.#provider = new TracerProvider({
      sampler,
      spanLimits,
      resource: defaultResource()
        .merge(resourceFromAttributes({ 'service.name': OWN, 'service.version': version }))
        .merge(detectResources({ detectors: [envDetector] })),
      idGenerator: {
        generateTraceId: () => this.#next.traceId,
        generateSpanId: () => this.#next.spanId,
      },
      spanProcessors: [new BatchSpanProcessor({ exporter, ...batching })],
    })
    this.#tracer = this.#provider.getTracer(OWN, version)
  }

  step(run: Run, step: StepRecord): void {
    const { seq, outcome, attempt, startedAt, endedAt } = step
    // The run's span is begun only for its ids and its sampling. It is sent when the run ends.
    const parent = trace.setSpan(ROOT_CONTEXT, this.#begin(run))
    const { name, kind, attributes } = describe(step)
    this.#next = idsOf(run.id, seq)
    const span = this.#tracer.startSpan(name, { kind, startTime: new Date(startedAt) }, parent)
    span.setAttributes({
      ...attributes,
      'gen_ai.conversation.id': run.sessionId,
      [`${OWN}.step.name`]: step.name,
      [`${OWN}.step.seq`]: seq,
      [`${OWN}.step.attempt`]: attempt,
      [`${OWN}.step.outcome`]: outcome,
    })
    if (outcome === 'failed' || outcome === 'interrupted') fail(span, outcome)
    span.end(new Date(endedAt))
  }

  async run(run: Run, outcome: Outcome): Promise<void> {
    const span = this.#begin(run).setAttributes({
      'gen_ai.operation.name': 'invoke_agent',
      'gen_ai.agent.name': run.agent,
      'gen_ai.conversation.id': run.sessionId,
      ...usageAttributes((run.state as AgentState).usage),
      ...(await this.#contentOf(run, outcome)),
      [`${OWN}.run.id`]: run.id,
      [`${OWN}.run.mode`]: run.mode,
      [`${OWN}.run.status`]: outcome.status,
    })
    if (outcome.status === 'failed') fail(span, outcome.error.code)
    span.end(new Date(run.endedAt ?? run.createdAt))
  }

  /** A failure to send has been logged. */
  close(): Promise<void> {
    return this.#provider.shutdown().catch(() => {})
  }

  #begin({ id, agent, parentId, createdAt }: Run): Span {
    const links = parentId ? [{ context: { ...idsOf(parentId), traceFlags: TraceFlags.NONE } }] : []
    this.#next = idsOf(id)
    const options = { startTime: new Date(createdAt), links }
    return this.#tracer.startSpan(`invoke_agent ${agent}`, options, ROOT_CONTEXT)
  }

  async #contentOf({ id }: Run, outcome: Outcome): Promise<Attributes> {
    const { engine, services } = this.#runtime
    if (services.catalog.project.env[CAPTURE]?.toLowerCase() !== 'true') return {}
    const { input } = await engine.db.read((sql) => givenTo(sql, id))
    const said = (role: string, content: string, more = {}) =>
      services
        .secrets()
        .redact(JSON.stringify([{ role, parts: [{ type: 'text', content }], ...more }]))
    return {
      'gen_ai.input.messages': said('user', input),
      'gen_ai.output.messages':
        outcome.status === 'completed'
          ? said('assistant', outputText(outcome), { finish_reason: 'stop' })
          : undefined,
    }
  }
}

/** Of a step's detail only names and numbers are taken: the rest can quote a message. */
function describe({ name, detail }: StepRecord) {
  const { model, usage, calls } = (detail ?? {}) as ModelCall & { calls?: string[] }
  if (model) {
    const attributes = {
      'gen_ai.operation.name': 'chat',
      // The conventions name the wire format here, whoever serves it.
      'gen_ai.provider.name': 'openai',
      'gen_ai.request.model': model,
      ...(usage && usageAttributes(usage)),
    }
    return { name: `chat ${model}`, kind: SpanKind.CLIENT, attributes }
  }
  if (name !== 'execute' || !calls) return { name, kind: SpanKind.INTERNAL }
  // A call's label is its tool, and then one of its arguments.
  const tools = [...new Set(calls.map((label) => label.split(' ')[0]))].join(', ')
  const attributes = { 'gen_ai.operation.name': 'execute_tool', 'gen_ai.tool.name': tools }
  return { name: `execute_tool ${tools}`, kind: SpanKind.INTERNAL, attributes }
}

function usageAttributes({ input, output, cache }: TokenUsage): Attributes {
  return {
    'gen_ai.usage.input_tokens': input,
    'gen_ai.usage.output_tokens': output,
    'gen_ai.usage.cache_read.input_tokens': cache,
  }
}

function fail(span: Span, type: string): void {
  span.setAttribute('error.type', type).setStatus({ code: SpanStatusCode.ERROR })
}
