// Token accounting without a tokeniser: every provider has its own, and each reply brings its count.
import type { Body } from './entries.ts'

export const BYTES_PER_TOKEN = 4

/** The tokens in a request of `size` bytes, going by the last one that the provider counted. */
export function estimateTokens(size: number, counted?: Body<'assistant'>['counted']): number {
  if (!counted) return Math.ceil(size / BYTES_PER_TOKEN)
  const rate = Math.min(Math.max(counted.tokens / counted.size, 1 / 5), 1 / 1.5)
  // Some servers count only what their cache did not hold. No text packs tighter than this floor.
  return Math.ceil(Math.max(counted.tokens + (size - counted.size) * rate, size / 6))
}

/** The longest result that is shown whole: the setting, or a quarter of the window. */
export function resultLimit(maxToolResultChars: number, window: number): number {
  // Results are often dense text such as code or JSON, at three characters a token.
  return Math.min(maxToolResultChars, Math.floor((window / 4) * 3))
}
