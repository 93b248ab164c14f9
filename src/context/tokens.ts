// Token accounting without a tokeniser: every provider has its own, and each reply brings its count.
import type { Count } from './entries.ts'

export const BYTES_PER_TOKEN = 4

/** Text runs at two to six bytes a token. A count outside that is not of the whole text. */
const DENSEST = 2
const SPARSEST = 6
/** A count this far below what was sent cannot be put down to the tokeniser. */
const TRUNCATED = 8
/** No server truncates to less, so a lower count is a placeholder. */
const SMALLEST_WINDOW = 1000

/** The tokens in a request of `size` bytes, going by the last one that the provider counted. */
export function estimateTokens(size: number, counted?: Count): number {
  // Some servers report a constant, and some only what their cache did not hold.
  if (!counted || !isOfAll(counted)) return Math.ceil(size / BYTES_PER_TOKEN)
  const rate = Math.min(counted.tokens / counted.size, 1 / 1.5)
  return Math.ceil(counted.tokens + (size - counted.size) * rate)
}

function isOfAll({ size, tokens }: Count): boolean {
  return size <= tokens * SPARSEST
}

export function isFarBelow({ size, tokens }: Count): boolean {
  return tokens >= SMALLEST_WINDOW && size > tokens * TRUNCATED
}

/**
 * The window of a server that has dropped part of a request without saying so: its counts once
 * grew with the requests, and have stopped. `earlier` are its counts so far, oldest first.
 */
export function silentWindow(latest: Count, earlier: Count[]): number | undefined {
  const previous = earlier.at(-1)
  if (!previous || latest.size <= previous.size || latest.tokens > previous.tokens) return undefined
  // A server that reports a constant has never counted anything.
  if (!earlier.some((count) => isOfAll(count) && count.tokens !== latest.tokens)) return undefined
  const peak = earlier.reduce((most, { tokens }) => Math.max(most, tokens), 0)
  const growth = (latest.size - previous.size) / latest.tokens
  const countsOnlyWhatIsNew = growth >= DENSEST && growth <= SPARSEST
  if (countsOnlyWhatIsNew && latest.tokens !== peak) return undefined
  // A full window stays nearly full.
  return latest.tokens >= peak / 2 ? peak : undefined
}

/** Results are often dense text, such as code or JSON. */
const RESULT_CHARS_PER_TOKEN = 3
const SHORTEST_SHARE = 1000

/**
 * The longest result that is shown whole: the setting, or a quarter of the window. The results of
 * one reply, of which there are `calls`, share half of it.
 */
export function resultLimit(maxToolResultChars: number, window: number, calls: number): number {
  const chars = window * RESULT_CHARS_PER_TOKEN
  const share = Math.max(chars / 2 / calls, SHORTEST_SHARE)
  return Math.floor(Math.min(maxToolResultChars, chars / 4, share))
}
