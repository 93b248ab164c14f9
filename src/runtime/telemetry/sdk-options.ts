// The standard OTEL_* variables that the tracing SDK leaves to its caller. As the standard asks, a
// value that makes no sense counts as not given.
import {
  AlwaysOffSampler,
  AlwaysOnSampler,
  TraceIdRatioBasedSampler,
  type Sampler,
} from '@opentelemetry/sdk-trace'

export function sdkOptions(env: NodeJS.ProcessEnv) {
  const whole = (name: string, least: number) => {
    const value = numberIn(env[`OTEL_${name}`])
    return Number.isInteger(value) && value >= least ? value : undefined
  }
  const limit = (name: string) => whole(`SPAN_${name}_LIMIT`, 0) ?? whole(`${name}_LIMIT`, 0)
  return {
    sampler: samplerOf(env),
    spanLimits: {
      attributeCountLimit: limit('ATTRIBUTE_COUNT'),
      attributeValueLengthLimit: limit('ATTRIBUTE_VALUE_LENGTH'),
      linkCountLimit: whole('SPAN_LINK_COUNT_LIMIT', 0),
    },
    batching: {
      scheduledDelayMillis: whole('BSP_SCHEDULE_DELAY', 0),
      exportTimeoutMillis: whole('BSP_EXPORT_TIMEOUT', 1),
      maxQueueSize: whole('BSP_MAX_QUEUE_SIZE', 1),
      maxExportBatchSize: whole('BSP_MAX_EXPORT_BATCH_SIZE', 1),
    },
  }
}

/** Each decides by the trace id alone, so a step fares as its run does, `parentbased_` or not. */
function samplerOf(env: NodeJS.ProcessEnv): Sampler {
  const name = env.OTEL_TRACES_SAMPLER?.trim().toLowerCase().replace('parentbased_', '')
  if (name === 'always_off') return new AlwaysOffSampler()
  const ratio = numberIn(env.OTEL_TRACES_SAMPLER_ARG)
  if (name === 'traceidratio' && ratio >= 0) return new TraceIdRatioBasedSampler(ratio)
  return new AlwaysOnSampler()
}

function numberIn(text: string | undefined): number {
  return text?.trim() ? Number(text) : NaN
}
