import { type Static, Type } from 'typebox'
import { merge } from './merge.ts'
import { section } from './schema.ts'

export const WebSearch = section('The service behind web_search. Without one it is not offered.', {
  provider: Type.Optional(
    Type.Enum(['searxng', 'brave'], { description: 'By default searxng with a url, else brave.' }),
  ),
  url: Type.Optional(Type.String({ description: "The service's address. SearXNG needs one." })),
  api_key: Type.Optional(Type.String({ description: "The service's key. Brave needs one." })),
})
export type WebSearch = Static<typeof WebSearch>

export function providerOf({ provider, url, api_key }: WebSearch): WebSearch['provider'] {
  return provider ?? (url ? 'searxng' : api_key ? 'brave' : undefined)
}

/** A layer that points elsewhere does not inherit the key, which was for the old service. */
export function layerWebSearch(lower: WebSearch = {}, upper: WebSearch = {}): WebSearch {
  if (upper.provider && upper.provider !== providerOf(lower)) return upper
  const merged = merge(lower, upper)
  if (merged.url === lower.url || upper.api_key !== undefined) return merged
  return { provider: merged.provider, url: merged.url }
}
