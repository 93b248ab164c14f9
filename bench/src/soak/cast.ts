// The agents of the mixed load, their tools, and the model that plays them. A message names a plan
// and a token, as in `job:task:17`, and the model goes by the request alone. Each effect adds a
// line of its own to a ledger, so one that happens twice shows.
import { setTimeout as delay } from 'node:timers/promises'
import { Instance } from '../instance.ts'
import { startModel, type Said } from '../model.ts'
import { lookup, TOOL } from '../workload/workload.ts'
import { below } from './random.ts'

export const LEDGER = 'ledger.txt'
export const LONG_ITERATIONS = 50
export const ANSWER = 'HEARTBEAT_OK'

type Calls = NonNullable<Said['calls']>

const call = (name: string, args: object): Calls => [{ name, args }]
const mark = (line: string) => call('mark', { line })
const spawn = (token: string): Calls =>
  call('agent_spawn', { agent: 'worker', instruction: job('note', token) })

/** The calls of each iteration. After the last, the model answers. */
const PLANS = {
  note: (token) => [mark(token)],
  task: (token) => [
    mark(`${token}a`),
    call('sleep', { seconds: 0.1 }),
    [...mark(`${token}b`), ...call('list_dir', { path: '.' }), ...mark(`${token}c`)],
  ],
  parent: (token) => [[...spawn(`${token}a`), ...spawn(`${token}b`)], mark(token)],
  approval: (token) => [
    call('bash', { command: `echo ${token} >> ${LEDGER}; echo marked ${token}` }),
  ],
  question: (token) => [call('ask_user', { question: 'Go on?' }), mark(token)],
  signal: (token) => [call('signal_wait', { name: 'go' }), mark(token)],
  long: () =>
    Array.from({ length: LONG_ITERATIONS - 1 }, (_, step) =>
      call(TOOL.name, { step, of: LONG_ITERATIONS }),
    ),
} satisfies Record<string, (token: string) => Calls[]>

export type Plan = keyof typeof PLANS

export function job(plan: Plan, token: string): string {
  return `job:${plan}:${token}`
}

/** The pause gives a kill the chance to fall between the effect and its result. */
const MARK = `import { appendFileSync } from 'node:fs'
import { setTimeout as delay } from 'node:timers/promises'
export default async ({ line }, { workspace }) => {
  appendFileSync(workspace + '/${LEDGER}', line + '\\n')
  await delay(10)
  return 'marked ' + line
}`

/** The latest job that a request names, and how many replies it has had. */
function placeIn(request: Buffer) {
  const { messages } = JSON.parse(request.toString()) as {
    messages: { role: string; content: unknown }[]
  }
  let stage = 0
  for (const { role, content } of messages.toReversed()) {
    const named = role === 'user' && /.*job:(\w+):(\w+)/s.exec(String(content))
    if (named) return { plan: named[1] as Plan, token: named[2] ?? '', stage }
    if (role === 'assistant') stage += 1
  }
  return undefined
}

export async function startCast({ thinksMs = 0 } = {}) {
  const furthest = new Map<string, number>()
  /** Requests for a reply that an earlier request had shown to be stored. */
  const askedAgain: object[] = []
  const model = await startModel(async (request) => {
    const place = request.includes('"tools":[') && placeIn(request)
    if (!place) return { text: ANSWER }
    const { plan, token, stage } = place
    if (stage < (furthest.get(token) ?? 0)) askedAgain.push(place)
    else furthest.set(token, stage)
    if (thinksMs > 0) await delay(below(thinksMs))
    const calls = PLANS[plan](token)[stage]
    return calls ? { calls } : { text: ANSWER }
  })
  const instance = new Instance({
    'settings.json': { models: { main: { base_url: model.url, model: 'soak' } } },
    'agents/watcher/AGENT.md': 'Keep watch.',
    'agents/watcher/agent.json': { modes: { daemon: { cron: '* * * * * *' } } },
    'heartbeats/watcher.md': '- Look around.',
    'tools/mark/tool.json': { description: 'Marks.', parameters: {}, alwaysLoad: true },
    'tools/mark/index.js': MARK,
    [`tools/${TOOL.name}/tool.json`]: { ...TOOL, alwaysLoad: true },
    [`tools/${TOOL.name}/index.js`]: `export default ${lookup.toString()}`,
  })
  async function remove() {
    await instance.remove()
    model.close()
  }
  return { instance, askedAgain, remove }
}
