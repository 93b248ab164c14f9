import { expect, it } from 'vitest'
import { costOf } from '../../src/models/cost.ts'
import { usageOf } from '../../src/models/usage.ts'

it.each([
  [{ prompt_tokens_details: { cached_tokens: 80 } }, { cache: 80 }],
  [{ prompt_cache_hit_tokens: 80 }, { cache: 80 }],
  [{ num_cached_tokens: 80 }, { cache: 80 }],
  [{ num_cached_tokens: 500 }, { cache: 100 }],
  [{ total_tokens: 150 }, { output: 50 }],
  [{ cost: 0 }, { cost: 0 }],
  [{ cost: 'free', prompt_tokens_details: null }, {}],
])('reads usage with %j', (extra, expected) => {
  const usage = usageOf({ prompt_tokens: 100, completion_tokens: 10, ...extra })
  expect(usage).toEqual({ input: 100, output: 10, cache: 0, ...expected })
})

it.each([undefined, null, {}, { prompt_tokens: 0, completion_tokens: 0 }, { prompt_tokens: -1 }])(
  'has no usage for %j',
  (reported) => expect(usageOf(reported)).toBeUndefined(),
)

it('prefers the reported cost, then the price, and otherwise does not know', () => {
  const usage = { input: 3e6, output: 1e6, cache: 2e6 }
  expect(costOf({ ...usage, cost: 0 }, { input: 2, output: 10 })).toBe(0)
  expect(costOf(usage, { input: 2, cachedInput: 0.5, output: 10 })).toBe(13)
  expect(costOf(usage, { input: 2, output: 10 })).toBe(16)
  expect(costOf(usage, undefined)).toBeNull()
})
