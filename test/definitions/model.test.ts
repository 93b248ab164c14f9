import * as fc from 'fast-check'
import { expect, test } from 'vitest'
import { resolveModel } from '../../src/definitions/model.ts'
import { failure, sandbox } from './sandbox.ts'

const A = 'https://a.test/v1'
const B = 'https://b.test/v1'
const price = { input: 3, output: 15 }
const main = { base_url: A, api_key: 'key-a', headers: { 'X-Team': 'a' }, model: 'big', price }
const environment = { OPENAI_API_KEY: 'key-env', KHABOT_MODEL: 'env-model' }

test('the environment alone is enough', () => {
  expect(sandbox({}, environment).catalog.model()).toEqual({
    base_url: 'https://api.openai.com/v1',
    api_key: 'key-env',
    model: 'env-model',
    contextWindow: 128_000,
    timeoutSeconds: 600,
    stream: false,
    body: {},
    headers: {},
  })
})

test('auth.json lies over the environment and under the settings', () => {
  const { catalog, write } = sandbox({ '~/auth.json': { llm: main, token: 't' } }, environment)
  expect(catalog.model()).toMatchObject(main)
  write({ 'settings.json': { models: { main: { model: 'other' } } } })
  expect(catalog.model()).toMatchObject({ base_url: A, api_key: 'key-a', model: 'other' })
})

test('OPENAI_API_KEY goes to an address from a file only if the file names it', () => {
  const { catalog, write } = sandbox(
    { 'settings.json': { models: { main: { base_url: A } } } },
    { ...environment, OPENAI_BASE_URL: B },
  )
  expect(catalog.model()).not.toHaveProperty('api_key')
  write({ 'settings.json': { models: { main: { base_url: A, api_key: '${OPENAI_API_KEY}' } } } })
  expect(catalog.model().api_key).toBe('key-env')
})

test('a name is an entry, a role, or an id at the main endpoint', () => {
  const { catalog } = sandbox({
    'settings.json': { models: { main: { ...main, fallback: {} }, fast: { model: 'small' } } },
  })
  expect(catalog.model('title')).toEqual(catalog.model())
  expect(catalog.model()).not.toHaveProperty('fallback')
  expect(catalog.model('fast')).toMatchObject({ base_url: A, api_key: 'key-a', model: 'small' })
  for (const id of ['org/model', 'constructor', '${HOME}', '$${HOME}']) {
    expect(catalog.model(id)).toMatchObject({ base_url: A, model: id })
  }
  expect(catalog.model()).toBe(catalog.model())
})

test('the same address, however written, keeps its key and headers', () => {
  const { catalog } = sandbox(
    {
      '~/settings.json': { models: { main } },
      'settings.json': { models: { main: { base_url: '${URL}/', headers: { 'x-team': 'b' } } } },
    },
    { URL: A },
  )
  expect(catalog.model()).toMatchObject({ api_key: 'key-a', price })
  expect(catalog.model().headers).toEqual({ 'x-team': 'b' })
})

test("another model or provider gets neither this one's price nor its large window", () => {
  const { catalog, write } = sandbox({
    'settings.json': {
      models: {
        main: { ...main, contextWindow: 1_000_000, fallback: { model: 'small' } },
        elsewhere: { base_url: B },
      },
    },
  })
  expect(catalog.model('big')).toMatchObject({ price, contextWindow: 1_000_000 })
  expect(catalog.model().fallback).toMatchObject({ api_key: 'key-a', contextWindow: 128_000 })
  expect(catalog.model().fallback).not.toHaveProperty('price')
  expect(catalog.model('elsewhere')).not.toHaveProperty('price')

  write({ 'settings.json': { models: { main: { ...main, contextWindow: 8000 } } } })
  expect(catalog.model('small').contextWindow).toBe(8000)
})

test('whatever the layers, a credential reaches only the address that it was written for', async () => {
  const { project } = sandbox({}, { KHABOT_MODEL: 'm', OPENAI_BASE_URL: 'https://env.test' })
  const address = fc.constantFrom(undefined, A, B)
  const entry = fc.record({ address, keyed: fc.boolean() })
  const withFallback = fc.record({ own: entry, fallback: fc.option(entry) })
  const layer = fc.record({ main: withFallback, fast: withFallback })

  await fc.assert(
    fc.property(fc.array(layer, { maxLength: 4 }), (drafts) => {
      // Each credential is the address in force where it is written, so a stray one shows.
      const inForce = new Map<string, string>()
      function written(place: string, draft: { address?: string; keyed: boolean }, above: string) {
        if (draft.address) inForce.set(place, draft.address)
        const url = inForce.get(place) ?? above
        const credentials = draft.keyed && { api_key: url, headers: { [place]: url } }
        return { url, entry: { ...(draft.address && { base_url: url }), ...credentials } }
      }
      const layers = drafts.map((draft) => {
        const first = written('main', draft.main.own, 'https://env.test')
        const fast = written('fast', draft.fast.own, first.url)
        const [fallback, fastFallback] = [
          draft.main.fallback && written('main.fallback', draft.main.fallback, first.url),
          draft.fast.fallback && written('fast.fallback', draft.fast.fallback, fast.url),
        ].map((it) => it && { fallback: it.entry })
        return { main: { ...first.entry, ...fallback }, fast: { ...fast.entry, ...fastFallback } }
      })

      for (const name of ['main', 'fast']) {
        const model = resolveModel(name, layers, project)
        for (const { base_url, api_key, headers } of [model, model.fallback ?? model]) {
          const sent = [api_key ?? base_url, ...Object.values(headers)]
          expect(sent.filter((meantFor) => meantFor !== base_url)).toEqual([])
        }
      }
    }),
    { seed: 1, numRuns: 3000 },
  )
})

test.for<[object, RegExp]>([
  [{}, /an endpoint \(set OPENAI_BASE_URL.* and a model id \(set KHABOT_MODEL\).*settings\.json/],
  [{ base_url: A }, /Missing: a model id/],
  [{ ...main, api_key: '${NOPE}' }, /models\.main\.api_key needs the variable NOPE/],
  [{ ...main, base_url: 'localhost:11434' }, /models\.main\.base_url must be an http\(s\) URL/],
  [{ base_url: 'https://api.openai.com/v1', model: 'm' }, /has no api_key/],
])('with %j the settings load and the model says what it lacks', ([entry, reason]) => {
  const { catalog } = sandbox({ 'settings.json': { models: { main: entry } } })
  expect(catalog.settings().concurrency).toBe(64)
  expect(failure(() => catalog.model())).toMatch(/^model_not_configured/)
  expect(failure(() => catalog.model())).toMatch(reason)
})

test('credentials are found in every layer, in use or not', () => {
  const { catalog } = sandbox(
    {
      '~/auth.json': { llm: { api_key: 'auth-key' }, hub: { url: A, token: 'hub-token' } },
      '~/settings.json': { server: { secret: 'overridden' }, models: { main } },
      'settings.json': {
        models: {
          main: {
            base_url: 'https://me:p%40ss@b.test/v1?api-version=1&key=in-query',
            api_key: '${UNSET}',
            headers: { Authorization: 'Bearer in-header', 'X-Title': 'app', 'X-Id': '${MY_TOKEN}' },
            body: { prompt_cache_key: 'public' },
            fallback: { api_key: '${OTHER}' },
          },
        },
      },
    },
    { ...environment, KHABOT_SECRET: 'api-secret', OTHER: 'other-key', MY_TOKEN: 'my-token' },
  )
  expect(catalog.credentials().toSorted()).toEqual(
    [
      ['key-env', 'api-secret', 'auth-key', 'hub-token', 'overridden', 'key-a', 'other-key'],
      ['p%40ss', 'p@ss', 'in-query', 'Bearer in-header', 'in-header', 'my-token'],
    ]
      .flat()
      .toSorted(),
  )
})

test('credentials outlast a broken file and their own replacement', () => {
  const { catalog, write } = sandbox({ 'settings.json': { models: { main } } })
  const before = catalog.credentials()
  write({ 'settings.local.json': { concurrency: 1 } })
  expect(catalog.credentials()).toBe(before)
  write({ 'settings.json': '{"models": {"main": {"api_key": "new-key" "model"' })
  expect(catalog.credentials()).toEqual(['key-a', 'new-key'])
})
