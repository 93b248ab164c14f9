// `memory_search` over 10 MB of notes, from the model's call to the request with its result.
import { median, printTable, target } from '../figures.js'
import { Instance } from '../instance.js'
import { startModel } from '../model.js'

const FILES = 100
const FILE_BYTES = 100_000
const ROUNDS = 5
const WORDS =
  `the a of to and in is for on with build deploy test database cache token server client
  migration release branch review timeout retry queue worker index schema backup secret`.split(
    /\s+/,
  )

const QUERIES = {
  'a rare word': 'ticket4711',
  'three common words': 'database migration timeout',
  'twelve common words': WORDS.slice(-12).join(' '),
}

function notes(): Record<string, string> {
  let seed = 1
  const draw = (below: number) => (seed = (seed * 48_271) % 2_147_483_647) % below
  const files: Record<string, string> = {}
  for (let file = 0; file < FILES; file++) {
    let text = ''
    while (text.length < FILE_BYTES) {
      const words = Array.from({ length: 14 }, () => WORDS[draw(WORDS.length)])
      text += `- ${words.join(' ')} ticket${draw(20_000)}\n`
    }
    files[`memory/agents/worker/topic-${file}.md`] = text
  }
  return files
}

export default async function memory(): Promise<void> {
  let query = ''
  let askedAt = 0
  let took = NaN
  const model = await startModel((request) => {
    if (!request.includes('"role":"tool"')) {
      askedAt = performance.now()
      return { calls: [{ name: 'memory_search', args: { query } }] }
    }
    took = request.includes('[agent memory, topic') ? performance.now() - askedAt : NaN
    return { text: 'Done.' }
  })
  const settings = { models: { main: { base_url: model.url, model: 'bench' } } }
  const instance = new Instance({ 'settings.json': settings, ...notes() })
  async function search(): Promise<number> {
    await instance.post('/agents/worker/tasks?wait=60', { input: 'Search.' })
    if (Number.isNaN(took)) throw new Error(`Nothing was found for "${query}"`)
    return took
  }

  const rows: [string, number, number][] = []
  try {
    for (const [name, words] of Object.entries(QUERIES)) {
      query = words
      await instance.start()
      const times: number[] = []
      for (let round = 0; round <= ROUNDS; round++) times.push(await search())
      rows.push([name, times[0] ?? NaN, median(times.slice(1))])
      await instance.stop()
    }
  } finally {
    await instance.remove()
    model.close()
  }
  printTable(['query', 'first call of a fresh process, ms', 'later calls, ms'], rows)
  target('slowest query, ms', Math.max(...rows.map(([, , later]) => later)), { atMost: 200 })
}
