import { Type } from 'typebox'
import { isObject } from '../../definitions/json.ts'
import { variablesIn } from '../../definitions/variables.ts'
import { providerOf, type WebSearch } from '../../definitions/web-search.ts'
import { defineTool, takes, type Tool } from '../tool.ts'
import { download, webUrl } from './download.ts'

const MAX_RESULTS = 10
const MAX_BYTES = 2 * 1024 * 1024
const BRAVE_URL = 'https://api.search.brave.com/res/v1/web/search'

interface Provider {
  request(settings: WebSearch): { url: URL; headers: Record<string, string> }
  results(reply: Record<string, unknown>): unknown
  /** The key of a result that holds its excerpt. */
  excerpt: string
}

const PROVIDERS: Record<NonNullable<WebSearch['provider']>, Provider> = {
  searxng: {
    request(settings) {
      const url = webUrl(needed(settings, 'url'))
      url.pathname = url.pathname.replace(/(\/search)?\/?$/, '/search')
      url.searchParams.set('format', 'json')
      const headers: Record<string, string> = {}
      if (settings.api_key) headers.authorization = `Bearer ${needed(settings, 'api_key')}`
      return { url, headers }
    },
    results: (reply) => reply.results,
    excerpt: 'content',
  },
  brave: {
    request(settings) {
      const url = webUrl(settings.url ? needed(settings, 'url') : BRAVE_URL)
      if (url.pathname === '/') url.pathname = new URL(BRAVE_URL).pathname
      url.searchParams.set('count', String(MAX_RESULTS))
      url.searchParams.set('text_decorations', 'false')
      return { url, headers: { 'x-subscription-token': needed(settings, 'api_key') } }
    },
    // A search that finds nothing has no `web` at all.
    results: (reply) => (isObject(reply.web) ? reply.web.results : []),
    excerpt: 'description',
  },
}

const parameters = takes({ query: Type.String({ minLength: 1 }) })

/** A setting that is missing or wrong shows when the tool is called, and harms nothing else. */
export function webSearch(settings: WebSearch): Tool | undefined {
  const name = providerOf(settings)
  if (!name) return undefined
  const provider = PROVIDERS[name]
  return defineTool({
    name: 'web_search',
    description: 'Search the web. Gives the title, URL and an excerpt of each result.',
    parameters,
    replay: 'repeat',

    async run({ query }, { signal, env }) {
      const { url, headers } = provider.request(settings)
      url.searchParams.set('q', query)
      const { bytes } = await download(url.href, {
        signal,
        env,
        maxBytes: MAX_BYTES,
        headers: { ...headers, accept: 'application/json' },
        // The user chose this host, and SearXNG usually runs close by.
        mayReachPrivate: (host) => host === url.hostname,
      })
      return present(resultsIn(bytes, provider), provider)
    },
  })
}

function needed(settings: WebSearch, key: 'url' | 'api_key'): string {
  const value = settings[key]
  if (!value) throw new Error(`The setting webSearch.${key} is missing.`)
  const [unset] = variablesIn(value)
  if (unset) throw new Error(`webSearch.${key} needs the variable ${unset}, which is not set.`)
  return value
}

function resultsIn(bytes: Buffer, provider: Provider): Record<string, unknown>[] {
  try {
    const reply = JSON.parse(bytes.toString()) as Record<string, unknown>
    return (provider.results(reply) as unknown[]).filter(isObject)
  } catch (error) {
    const advice = 'Check the webSearch settings.'
    throw new Error(`The search service did not answer with results. ${advice}`, { cause: error })
  }
}

function present(results: Record<string, unknown>[], { excerpt }: Provider): string {
  const items = results.slice(0, MAX_RESULTS).map((result, index) => {
    const lines = [result.title, result.url, result[excerpt]]
      .map((it) => (typeof it === 'string' ? it.replace(/\s+/g, ' ').trim() : ''))
      .filter(Boolean)
    return `${index + 1}. ${lines.join('\n')}`
  })
  return items.join('\n\n') || 'No results. Try other words.'
}
