import { expect, test } from 'vitest'
import type { WebSearch } from '../../../src/definitions/web-search.ts'
import { webSearch } from '../../../src/tools/web/web-search.ts'
import { sandbox as definitions } from '../../definitions/sandbox.ts'
import { sandbox } from '../sandbox.ts'
import { serving, site } from './site.ts'

function search(settings: WebSearch) {
  const tool = webSearch(settings)
  if (!tool) throw new Error('Expected a tool')
  return sandbox().text(tool, { query: 'a & b' })
}

test('it is not offered unless it is set', () => {
  expect(webSearch(definitions().catalog.settings().webSearch)).toBeUndefined()
})

test('SearXNG', async () => {
  const results = [{ title: 'One', url: 'https://one.test', content: 'a\n b' }, { title: 'Two' }]
  const { url, seen } = await serving('application/json', JSON.stringify({ results }))
  expect(await search({ url: `${url}/sx/` })).toBe('1. One\nhttps://one.test\na b\n\n2. Two')
  expect(seen).toEqual(['/sx/search?format=json&q=a+%26+b'])
})

test('Brave', async () => {
  const { url, seen } = await site(({ headers }, response) => {
    const web = { results: [{ title: 'One', description: 'about' }] }
    response.end(JSON.stringify(headers['x-subscription-token'] === 'key' ? { web } : {}))
  })
  expect(await search({ provider: 'brave', url, api_key: 'key' })).toBe('1. One\nabout')
  expect(await search({ provider: 'brave', url, api_key: 'other' })).toContain('No results')
  expect(seen[0]).toMatch(/^\/res\/v1\/web\/search\?/)
})

test('a wrong setting fails the call and says which', async () => {
  const { url } = await serving('text/html', '<p>Welcome')
  await expect(search({ url })).rejects.toThrow('did not answer with results')
  await expect(search({ provider: 'searxng' })).rejects.toThrow('webSearch.url is missing')
  const { catalog } = definitions(
    { 'settings.json': { webSearch: { url: '${URL}', api_key: '${UNSET}' } } },
    { URL: url },
  )
  await expect(search(catalog.settings().webSearch)).rejects.toThrow('needs the variable UNSET')
})

test.for([
  [{ api_key: 'k' }, { url: 'u' }, { url: 'u' }],
  [{ url: 'u' }, { provider: 'brave', api_key: 'k' }, { provider: 'brave', api_key: 'k' }],
  [{ api_key: 'k' }, { provider: 'brave' }, { provider: 'brave', api_key: 'k' }],
])('a key stays with its service: %j under %j', ([home, project, merged]) => {
  const files = { '~/settings.json': { webSearch: home }, 'settings.json': { webSearch: project } }
  expect(definitions(files).catalog.settings().webSearch).toEqual(merged)
})
