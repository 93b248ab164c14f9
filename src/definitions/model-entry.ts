// Model entries as files write them, and how one inherits from another.
//
// The invariant: a key or header is only ever sent to the address that was in force where it was
// written. Every kind of inheritance (layers, roles, fallbacks) goes through `inherit`.
import { type Static, Type } from 'typebox'
import { merge } from './merge.ts'
import { closed, seconds } from './schema.ts'
import { expandKnown } from './variables.ts'

/** Not in the schema, since they apply only after an entry has inherited what it can. */
export const MODEL_DEFAULTS = { contextWindow: 128_000, timeoutSeconds: 600, stream: false }

const Price = closed(
  {
    input: Type.Number({ minimum: 0 }),
    cachedInput: Type.Optional(Type.Number({ minimum: 0 })),
    output: Type.Number({ minimum: 0 }),
  },
  { description: 'Per million tokens.' },
)
export type Price = Static<typeof Price>

const keys = {
  base_url: Type.Optional(
    Type.String({ description: 'An OpenAI-compatible endpoint, up to /v1.', minLength: 1 }),
  ),
  api_key: Type.Optional(Type.String({ description: 'Best given as ${VARIABLE}.' })),
  model: Type.Optional(Type.String({ description: "The model's id there.", minLength: 1 })),
  contextWindow: Type.Optional(
    Type.Integer({
      description: `In tokens; ${MODEL_DEFAULTS.contextWindow} unless set.`,
      minimum: 1,
    }),
  ),
  timeoutSeconds: Type.Optional(
    seconds(`For one call; ${MODEL_DEFAULTS.timeoutSeconds} unless set.`),
  ),
  stream: Type.Optional(Type.Boolean({ description: 'Ask for the reply as a stream.' })),
  price: Type.Optional(Price),
  body: Type.Optional(
    Type.Record(Type.String(), Type.Unknown(), { description: 'Added to each request body.' }),
  ),
  headers: Type.Optional(
    Type.Record(Type.String(), Type.String(), { description: 'Sent with each request.' }),
  ),
}

export const ModelEntry = closed({
  ...keys,
  fallback: Type.Optional(closed(keys, { description: 'The model to use when this one fails.' })),
})
export type ModelEntry = Static<typeof ModelEntry>
export type ModelEntries = Record<string, ModelEntry>

/** `own` over `base`, less whatever of `base` was true only of its endpoint or its model. */
export function inherit(base: ModelEntry, own: ModelEntry, env: NodeJS.ProcessEnv): ModelEntry {
  const moved = changes('base_url', base, own, env)
  const otherModel = base.model !== undefined && changes('model', base, own, env)
  const kept = moved ? leaving(base.base_url, base) : { ...base }

  // An unknown cost is reported as unknown. Another model's price would be reported as fact.
  if (otherModel) delete kept.price
  // A small window is usually the server's limit, and safe to assume. A large one is the model's.
  if (otherModel && (moved || (base.contextWindow ?? 0) > MODEL_DEFAULTS.contextWindow)) {
    delete kept.contextWindow
  }
  if (kept.headers && own.headers) kept.headers = headersNotIn(own.headers, kept.headers)

  const entry = merge(kept, own)
  if (kept.fallback && own.fallback) entry.fallback = inherit(kept.fallback, own.fallback, env)
  return entry
}

/** One layer of `models` over those below it. */
export function layerModels(
  lower: ModelEntries,
  upper: ModelEntries,
  env: NodeJS.ProcessEnv,
): ModelEntries {
  const mainMoves = changes('base_url', lower.main ?? {}, upper.main ?? {}, env)
  const entries = new Map(Object.entries(lower))
  for (const [name, entry] of entries) {
    // An entry with no address follows main's, and its key was meant for the old one.
    if (!mainMoves || entry.base_url !== undefined) continue
    entries.set(name, leaving(lower.main?.base_url, entry))
  }
  for (const [name, entry] of Object.entries(upper)) {
    entries.set(name, inherit(entries.get(name) ?? {}, entry, env))
  }
  return Object.fromEntries(entries)
}

function changes(
  key: 'base_url' | 'model',
  base: ModelEntry,
  own: ModelEntry,
  env: NodeJS.ProcessEnv,
): boolean {
  const [before, after] = [base[key], own[key]].map(
    (text) => text && expandKnown(text, env).replace(/\/$/, ''),
  )
  return after !== undefined && after !== before
}

/** What still holds of an entry once it leaves `address`, which is undefined if no file gave one. */
function leaving(address: string | undefined, entry: ModelEntry): ModelEntry {
  const { api_key: _key, headers: _headers, fallback, ...rest } = entry
  // Another provider has other prices. A price written with no address is for whichever is given.
  if (address !== undefined) delete rest.price
  // A fallback with no address of its own was a model at the old one.
  return fallback?.base_url === undefined ? rest : { ...rest, fallback }
}

/** Header names have no case, so `authorization` replaces `Authorization`. */
function headersNotIn(own: Record<string, string>, base: Record<string, string>) {
  const replaced = new Set(Object.keys(own).map((name) => name.toLowerCase()))
  return Object.fromEntries(
    Object.entries(base).filter(([name]) => !replaced.has(name.toLowerCase())),
  )
}
