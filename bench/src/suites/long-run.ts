// Whether an iteration costs more as a run gets older. The window is small, so that it is compacted
// every few dozen iterations and is, on average, as full in one stretch as in another.
import type { RunView } from '../../../dist/runtime/views.js'
import { median, printTable, target } from '../figures.js'
import { Instance } from '../instance.js'
import { startModel } from '../model.js'

const EARLY = 100
const LATE = 2000
/** Iterations on either side of each mark. */
const SPAN = 60
const ROUNDS = 3

interface Arrival {
  at: number
  bytes: number
}

async function play(): Promise<Arrival[]> {
  const arrivals: Arrival[] = []
  const model = await startModel((request) => {
    if (!request.includes('"tools":[')) return { text: 'A summary.' }
    const iteration = arrivals.push({ at: performance.now(), bytes: request.length })
    if (iteration > LATE + SPAN) return { text: 'Done.' }
    return { calls: [{ name: 'work', args: { iteration } }] }
  })
  const main = { base_url: model.url, model: 'bench', contextWindow: 16_000 }
  const instance = await new Instance({
    'settings.json': { models: { main }, context: { masking: false } },
    'tools/work/tool.json': { description: 'Works.', parameters: {}, alwaysLoad: true },
    'tools/work/index.js': `module.exports = async ({ iteration }) => ''.padEnd(2000, iteration + ' ')`,
  }).start()
  try {
    // The first task warms the process up, which would otherwise slow only the early stretch.
    for (const maxIterations of [500, 2 * LATE]) {
      arrivals.length = 0
      await instance.post<RunView>('/agents/worker/tasks?wait=3600', {
        input: 'Work.',
        maxIterations,
      })
    }
    return arrivals
  } finally {
    await instance.remove()
    model.close()
  }
}

/** Means, so that compactions count. */
function around(arrivals: Arrival[], mark: number): { ms: number; bytes: number } {
  const [first, last] = [arrivals[mark - SPAN], arrivals[mark + SPAN]]
  if (!first || !last) throw new Error(`The task ended after ${arrivals.length} iterations`)
  const bytes = arrivals.slice(mark - SPAN, mark + SPAN).reduce((sum, it) => sum + it.bytes, 0)
  return { ms: (last.at - first.at) / (2 * SPAN), bytes: bytes / (2 * SPAN) }
}

export default async function longRun(): Promise<void> {
  const rounds: Arrival[][] = []
  for (let round = 0; round < ROUNDS; round++) rounds.push(await play())
  const at = (mark: number, figure: 'ms' | 'bytes') =>
    median(rounds.map((arrivals) => around(arrivals, mark)[figure]))
  printTable(
    ['around iteration', 'ms an iteration', 'mean request, KB'],
    [EARLY, LATE].map((mark) => [mark, at(mark, 'ms'), at(mark, 'bytes') / 1000]),
  )
  target(`time at ${LATE} against ${EARLY}`, at(LATE, 'ms') / at(EARLY, 'ms'), { atMost: 1.5 })
}
