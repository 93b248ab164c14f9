import type { Model } from '../definitions/model.ts'
import type { Usage } from './usage.ts'

/** What a call cost: the provider's own figure, else by the price per million tokens, else null. */
export function costOf(usage: Usage, price: Model['price']): number | null {
  if (usage.cost !== undefined) return usage.cost
  if (!price) return null
  const fresh = (usage.input - usage.cache) * price.input
  const cached = usage.cache * (price.cachedInput ?? price.input)
  return (fresh + cached + usage.output * price.output) / 1e6
}
