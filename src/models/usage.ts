// Token counts, from the several places where providers put them.
import { fieldsOf } from './json.ts'

export interface Usage {
  input: number
  /** Reasoning included. */
  output: number
  /** The part of `input` that was read from the provider's cache. */
  cache: number
  /** As the provider reported it. */
  cost?: number
}

/** Undefined without an input count: no request is empty, so a zero means "not counted". */
export function usageOf(reported: unknown): Usage | undefined {
  const usage = fieldsOf(reported)
  const input = count(usage.prompt_tokens) || count(usage.input_tokens)
  if (input === 0) return undefined

  const completion = count(usage.completion_tokens) || count(usage.output_tokens)
  // Some leave reasoning out of the completion, but bill it and count it in the total.
  const output = Math.max(completion, count(usage.total_tokens) - input)
  const cached =
    count(fieldsOf(usage.prompt_tokens_details).cached_tokens) ||
    count(usage.prompt_cache_hit_tokens) ||
    count(usage.num_cached_tokens) ||
    count(usage.cached_tokens) ||
    count(usage.cache_read_input_tokens)
  const tokens = { input, output, cache: Math.min(cached, input) }
  return isAmount(usage.cost) ? { ...tokens, cost: usage.cost } : tokens
}

function count(value: unknown): number {
  return isAmount(value) ? Math.round(value) : 0
}

function isAmount(value: unknown): value is number {
  return typeof value === 'number' && value >= 0 && value <= Number.MAX_SAFE_INTEGER
}
