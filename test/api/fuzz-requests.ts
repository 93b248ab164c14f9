// Requests drawn from a route's own schemas: most of them valid or nearly so, and some not at all.
import { join } from 'node:path'
import * as fc from 'fast-check'
import type { Arbitrary } from 'fast-check'
import type { Route } from '../../src/api/route.ts'

/** All that a request may name. */
interface World {
  /** The id of something that exists. */
  known: string
  folder: string
  url: string
}

export interface Drawn {
  query: [name: string, value: string][]
  headers: Record<string, string>
  body: string | undefined
}

/** No slash, dot, colon or tilde, so that no text is a path out of the project. */
const SIGNS = Array.from('aZ7é😀 \n%"\'*()${-=')
const PIECES = [...SIGNS, '\0', '\ud800', '\udfff', '\ufeff', '<@worker>', '__proto__', 'toString']
const NUMBERS = [0, -1, 0.5, 2 ** 31, 2 ** 53, 1e21, 1e308, -1e308, 5e-324]

const mostly = <T>(usual: Arbitrary<T>, rare: Arbitrary<T>, weight = 4) =>
  fc.oneof({ arbitrary: usual, weight }, { arbitrary: rare, weight: 1 })

const pieces = fc.string({ unit: fc.constantFrom(...PIECES), maxLength: 4 })
const text = mostly(
  pieces,
  pieces.map((it) => it.repeat(100)),
  9,
)
const scalar = fc.oneof(text, fc.constantFrom<unknown>(...NUMBERS, true, false, null))
const junk = fc.anything({ key: pieces, values: [scalar], maxDepth: 2, maxKeys: 3 })

function words({ known, folder }: World): Arbitrary<string> {
  return fc.oneof(
    { arbitrary: fc.constant('worker'), weight: 3 },
    { arbitrary: fc.constant(known), weight: 2 },
    fc.constantFrom('done', 'isolated', 'bash(ls *)'),
    { arbitrary: text, weight: 4 },
    text.map((name) => join(folder, name)),
  )
}

export function fitting(schema: any, world: World): Arbitrary<unknown> {
  const inner = (part: unknown) => mostly(fitting(part, world), junk, 30)
  if (schema.anyOf) return fc.oneof(...schema.anyOf.map(inner))
  if (schema.enum) return fc.constantFrom(...schema.enum)
  if ('const' in schema) return fc.constant(schema.const)
  switch (schema.type) {
    case 'string':
      return words(world)
    case 'integer':
    case 'number': {
      const bounds = [schema.minimum ?? 1, schema.maximum ?? 2]
      return mostly(fc.constantFrom(1, 2, ...bounds), fc.constantFrom(...NUMBERS))
    }
    case 'boolean':
      return fc.boolean()
    case 'null':
      return fc.constant(null)
    case 'array':
      return fc.array(inner(schema.items), { minLength: schema.minItems, maxLength: 2 })
    case 'object': {
      const { properties = {}, required = [] } = schema
      const members = Object.keys(properties).map((key) => {
        const value = inner(properties[key])
        return [key, required.includes(key) ? value : mostly(fc.constant(undefined), value, 3)]
      })
      if (members.length === 0) return fc.dictionary(pieces, junk, { maxKeys: 2 })
      return fc.record(Object.fromEntries(members))
    }
    default:
      return junk
  }
}

function bodies(route: Route, world: World): Arbitrary<string | undefined> {
  // Even a bare word might be taken for a host, so every URL leads to the test's own server.
  const confined = (key: string, value: unknown) =>
    /url/i.test(key) && typeof value === 'string' ? `${world.url}/${value}` : value
  const json = (values: Arbitrary<unknown>) => values.map((it) => JSON.stringify(it, confined))
  const broken = fc.oneof(json(junk), text, fc.constant(`${'['.repeat(9000)}${']'.repeat(9000)}`))
  return mostly(route.body ? json(fitting(route.body, world)) : fc.constant(undefined), broken, 7)
}

function queries(route: Route, world: World): Arbitrary<Drawn['query']> {
  // No long-poll may hold the test up.
  const hurry = 'wait' in ((route.query as any)?.properties ?? {}) && { wait: 0 }
  const usual = route.query ? fitting(route.query, world) : fc.constant({})
  return mostly(usual, fc.dictionary(pieces, scalar, { maxKeys: 2 }), 9).map((query) =>
    Object.entries<unknown>({ ...(query as object), ...hurry })
      .filter(([, value]) => value !== undefined)
      .map(([name, value]) => [name, typeof value === 'string' ? value : JSON.stringify(value)]),
  )
}

/** A text goes into the path as it is, and a number stands for one of the things that exist. */
export function paramsIn(world: World): Arbitrary<(string | number)[]> {
  const madeUp = fc.oneof(words(world), fc.constantFrom(...NUMBERS.map(String)))
  return fc.array(mostly<string | number>(fc.nat(), madeUp), { minLength: 5, maxLength: 5 })
}

export function requestsTo(route: Route, world: World): Arbitrary<Drawn> {
  const key = fc.constantFrom('a', 'b', '', 'é', 'k'.repeat(300))
  return fc.record({
    query: queries(route, world),
    headers: mostly<Drawn['headers']>(fc.constant({}), fc.record({ 'idempotency-key': key }), 7),
    body: bodies(route, world),
  })
}
