// A provider's count of tokens, in our terms.
import { fieldsOf } from '../../models/json.ts'
import type { TokenUsage } from '../state.ts'

export type Tokens = Pick<TokenUsage, 'input' | 'output' | 'cache'>

/** A report without a total adds nothing. */
export function addTokens(sum: Tokens | undefined, report: unknown): Tokens | undefined {
  const { totalTokens, outputTokens, cachedReadTokens } = fieldsOf(report)
  if (typeof totalTokens !== 'number') return sum
  const { input, output, cache } = sum ?? { input: 0, output: 0, cache: 0 }
  const written = Number(outputTokens) || 0
  return {
    // Providers differ on whether their input includes what was cached. The total does.
    input: input + totalTokens - written,
    output: output + written,
    cache: cache + (Number(cachedReadTokens) || 0),
  }
}
