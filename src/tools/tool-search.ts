import { Type } from 'typebox'
import { oneLine } from '../context/excerpt.ts'
import { defineTool, takes, type Tool } from './tool.ts'

const MOST_LOADED = 5
/** A tool that matches much less well than the best one is not worth its place in every request. */
const WEAKEST_SHARE = 0.4
const FILLER = new Set(
  'a an and by for from i in is it of on or that the this to tool with mcp'.split(' '),
)

export const toolSearch = defineTool({
  name: 'tool_search',
  description:
    'Load more tools, so that you can call them. Give their names, or say what you need done.',
  parameters: takes({ query: Type.String({ minLength: 1, maxLength: 2000 }) }),
  replay: 'atomic',
  async run({ query }, { library }) {
    const tools = await library.loadable()
    const words = new Set(query.split(/[^\w-]+/))
    const named = tools.filter(
      ({ name }) => words.has(name) && (/[_-]/.test(name) || words.size === 1),
    )
    const found = named.length > 0 ? named : await search(tools, query)
    if (found.length === 0)
      return { text: 'No tool matches. Try other words, or a name.', failed: true }
    const lines = found.map(({ name, description }) => `- ${name}: ${oneLine(description, 200)}`)
    return { text: `You can now call:\n${lines.join('\n')}`, effects: await library.load(found) }
  },
})

async function search(tools: Tool[], query: string): Promise<Tool[]> {
  const { default: MiniSearch } = await import('minisearch')
  const index = new MiniSearch({
    fields: ['name', 'description'],
    tokenize: (text) => text.split(/[^\p{L}\p{N}]+|(?<=\p{Ll})(?=\p{Lu})/u),
    processTerm: (term) => (FILLER.has(term.toLowerCase()) ? null : stem(term.toLowerCase())),
    searchOptions: { boost: { name: 2 }, prefix: (term) => term.length > 3, fuzzy: 0.15 },
  })
  index.addAll(tools.map(({ name, description }, id) => ({ id, name, description })))
  const hits = index.search(query).slice(0, MOST_LOADED)
  const floor = (hits[0]?.score ?? 0) * WEAKEST_SHARE
  return hits.flatMap(({ id, score }) => (score >= floor ? (tools[id as number] ?? []) : []))
}

/** Enough to make "creating issues" meet "Creates an issue". */
function stem(word: string): string {
  return word.length > 4 ? word.replace(/(ing|ed|es|e|s)$/, '') : word.replace(/(?<=...)[es]$/, '')
}
