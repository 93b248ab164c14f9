// Billed input over one long task, at a provider that charges a tenth for a cached prefix.
import type { RunView } from '../../../dist/runtime/views.js'
import { printTable, target } from '../figures.js'
import { Instance } from '../instance.js'
import { startModel } from '../model.js'

const ITERATIONS = 300
const CACHED_SHARE = 0.1
const KEPT_ITERATIONS = 10
/** In characters: mostly short results, some files, and now and then a long log. */
const SIZES = [200, 1500, 600, 6000, 300, 3000, 12_000, 800, 2000, 400, 25_000, 1000, 4000]
const SUMMARY = 'A finding that the agent will need later on. '.repeat(130)

const tokens = (characters: number) => Math.ceil(characters / 4)

/** A cache that holds the previous request, and serves what the next one has in common with it. */
class Bill {
  sent = 0
  billed = 0
  #previous: Buffer = Buffer.alloc(0)

  add(request: Buffer): void {
    let common = 0
    while (common < request.length && request[common] === this.#previous[common]) common++
    this.#previous = request
    this.sent += tokens(request.length)
    this.billed += tokens(request.length - common) + tokens(common) * CACHED_SHARE
  }
}

interface Wire {
  messages: { role: string; content: string | null }[]
}

/** The same request from an agent that hides all but its latest results, afresh on each turn. */
function slid(request: Buffer): Buffer {
  const body = JSON.parse(request.toString()) as Wire
  for (const old of body.messages
    .filter(({ role }) => role === 'tool')
    .slice(0, -KEPT_ITERATIONS)) {
    old.content = '[hidden]'
  }
  return Buffer.from(JSON.stringify(body))
}

/** Requests for summaries and memory are billed too, in full, at the main model's price. */
async function play(context: object, main: object, asSent = (request: Buffer) => request) {
  const bill = new Bill()
  const hidden = { calls: 0, tokens: 0 }
  let iteration = 0
  const model = await startModel((request) => {
    if (!request.includes('"tools":[')) {
      hidden.calls += 1
      hidden.tokens += tokens(request.length)
      return { text: SUMMARY }
    }
    bill.add(asSent(request))
    if (++iteration === ITERATIONS) return { text: 'Done.' }
    const args = { iteration, chars: SIZES[iteration % SIZES.length] }
    return {
      text: 'That fits what I expected, so on to the next part.',
      calls: [{ name: 'work', args }],
    }
  })
  const instance = await new Instance({
    'settings.json': {
      context,
      models: { main: { base_url: model.url, model: 'bench', ...main } },
    },
    'tools/work/tool.json': { description: 'Works.', parameters: {}, alwaysLoad: true },
    'tools/work/index.js': `module.exports = async ({ iteration, chars }) => ''.padEnd(chars, 'Line of part ' + iteration + '. ')`,
  }).start()
  try {
    const task = { input: 'Work.', maxIterations: 2 * ITERATIONS }
    const run = await instance.post<RunView>('/agents/worker/tasks?wait=3600', task)
    if (run.iterations !== ITERATIONS)
      throw new Error(`The task went wrong: ${JSON.stringify(run)}`)
    return {
      sent: bill.sent + hidden.tokens,
      billed: bill.billed + hidden.tokens,
      hidden: hidden.calls,
    }
  } finally {
    await instance.remove()
    model.close()
  }
}

export default async function cost(): Promise<void> {
  const defaults = await play({}, {})
  const unmasked = await play({ masking: false }, {})
  // What slides never fills the window, so nothing is compacted.
  const sliding = await play({ masking: false }, { contextWindow: 1e7 }, slid)
  const policies = { defaults, 'no masking': unmasked, 'a window that slides each turn': sliding }
  printTable(
    ['', 'input tokens sent', 'billed, in fresh tokens', 'calls to the compact role'],
    Object.entries(policies).map(([name, { sent, billed, hidden }]) => [
      name,
      sent,
      billed,
      hidden,
    ]),
  )
  target('defaults against the sliding window', defaults.billed / sliding.billed, { atMost: 0.5 })
  target('defaults against no masking', defaults.billed / unmasked.billed, { atMost: 0.8 })
}
