// A tree of agents that spawn, subscribe, write to each other, sleep and wait, while things go wrong
// around it. Then the faults stop, and everything has to end with nothing lost and nothing doubled.
// The seed fixes what the agents do and which fault comes next. How those interleave is left to the
// event loop, so the checks have to hold for every order.
import { hash } from 'node:crypto'
import { once } from 'node:events'
import { isDeepStrictEqual } from 'node:util'
import { expect, test } from 'vitest'
import { Engine } from '../../src/engine/engine.ts'
import { LocalDispatcher } from '../../src/engine/local-dispatcher.ts'
import type { RunView } from '../../src/runtime/views.ts'
import { AGENT_WORKFLOW } from '../../src/steps/launch.ts'
import { agentWorkflow } from '../../src/steps/workflow.ts'
import { startApp, type App } from '../support/app.ts'
import { FakeClock } from '../support/clock.ts'
import { CRASHED } from '../support/faulty-db.ts'
import { expectSoundStore } from '../support/invariants.ts'
import { calls, type Answer, type Request } from '../support/model-server.ts'
import { agentOf, customTool } from '../support/project.ts'
import { count } from './together/cast.ts'

const SEEDS = import.meta.env.MODE === 'sweep' ? 40 : 2
const MOVES = 70
const AGENTS = ['ada', 'bob', 'cy']
const PAY = `async (_, { workspace, idempotencyKey }) => {
  require('fs').appendFileSync(workspace + '/payments', idempotencyKey + '\\n')
  return 'Paid ' + idempotencyKey
}`

function dice(...seed: unknown[]) {
  let rolls = 0
  const below = (limit: number) =>
    parseInt(hash('sha1', JSON.stringify([seed, rolls++])).slice(0, 8), 16) % limit
  return { below, pick: <T>(items: T[]) => items[below(items.length)] }
}

/** A job is named by its place in the tree, such as `job.0a.1b`. The same request gets the same reply. */
function play(seed: number, request: Request): Answer {
  const { input, turn, last } = request
  const job = /^job\S*/.exec(input)?.[0]
  const depth = job ? count(job, '.') : 2
  const created = [...last.matchAll(/Created the task (\w+)/g)].at(-1)
  if (created) return calls(['task_subscribe', { taskId: created[1] }])
  if (turn > 2 - depth) return `Answer to ${input}`

  const { pick } = dice(seed, agentOf(request), input, turn)
  const choose = (slot: string): [string, object] => {
    const [agent, name] = [pick(AGENTS), `${job ?? 'pair'}.${turn}${slot}`]
    const letter = { agent, message: `letter ${name}` }
    const starting: [string, object][] = [
      ['agent_spawn', { agent, instruction: name }],
      ['agent_spawn', { agent, instruction: name }],
      ['task_create', { agent, input: name }],
    ]
    return pick([
      ...(depth < 2 ? [...starting, ...starting] : []),
      ['agent_message', letter],
      ['agent_send', { ...letter, followup: pick([true, false]) }],
      ['sleep', { seconds: pick([1, 3600]) }],
      ['signal_wait', { name: 'go', timeoutSeconds: pick([5, undefined]) }],
      ['ask_user', { question: 'Well?' }],
      ['pay', { name }],
    ])
  }
  return calls(...(depth < 2 ? [choose('a'), choose('b')] : [choose('a')]))
}

/** A second engine on the same store, as on another machine. What it claims, the first has lost. */
async function rivalOf(app: App, clock: FakeClock) {
  const { engine, services } = (await app.server()).runtime
  const rival = new Engine({
    clock,
    db: engine.db,
    workflows: { [AGENT_WORKFLOW]: agentWorkflow(services) },
    dispatcher: (host) => new LocalDispatcher(host, { scope: 'woken', concurrency: 2 }),
    report: (error) =>
      (error as Error).message === CRASHED || app.logs.push({ level: 'error', error }),
  })
  rival.changes.on('run', (run) => engine.changes.emit('run', run))
  return rival
}

async function simulate(seed: number) {
  const { below, pick } = dice(seed)
  const clock = new FakeClock()
  const thinking: (() => void)[] = []
  let calm = false
  const app = await startApp({
    clock,
    agents: Object.fromEntries(AGENTS.map((name) => [name, {}])),
    settings: { concurrency: 4 },
    files: { ...customTool('pay', PAY), payments: '' },
    async script(request) {
      if (!calm && dice(seed, request.input, request.turn).below(2) === 0) {
        await new Promise<void>((resolve) => thinking.push(resolve))
      }
      return play(seed, request)
    },
  })
  let rival = await rivalOf(app, clock)
  let serial = 0
  const acknowledged: string[] = []
  const cancelled = new Set<string>()

  /** The run may have moved on since it was listed. */
  async function attempt({ id }: RunView, action: string, body?: unknown) {
    const answer = await app.send('POST', `/runs/${id}/${action}?wait=0`, body)
    expect([200, 202, 409]).toContain(answer.status)
    return answer.status === 409 ? undefined : (answer.body as RunView)
  }
  const signal = (run: RunView) => attempt(run, 'signals/go', { serial: ++serial })
  function help(run: RunView) {
    const { id: waitId, reason } = run.waiting ?? {}
    if (reason === 'question') return attempt(run, 'respond', { waitId, message: 'Yes.' })
    if (reason === 'approval') return attempt(run, 'respond', { waitId, approve: false })
    return attempt(run, 'resume')
  }
  const unfinished = async (): Promise<RunView[]> =>
    (await app.all('/runs')).filter(({ endedAt }) => !endedAt)

  const reply = () => thinking.splice(below(thinking.length || 1), 1)[0]?.()
  const moves: ((run: RunView, all: RunView[]) => unknown)[] = [
    reply,
    reply,
    reply,
    signal,
    help,
    () => clock.advance(pick([1000, 5000, 3_600_000])),
    async ({ id }) => void (await app.server()).runtime.engine.advance(id),
    (run, all) => void rival.advance((all.find(({ status }) => status === 'running') ?? run).id),
    (run) => below(3) === 0 && attempt(run, 'pause'),
    (run) => below(2) === 0 && cancelled.add(run.id) && attempt(run, 'cancel'),
    async (run) => {
      const message = { message: `steer ${++serial}`, followup: pick([true, false]) }
      const carrier = await attempt(run, 'messages', message)
      if (carrier) acknowledged.push(carrier.id)
    },
    async () => {
      if (below(2) === 0) return
      const stopped = rival.stop()
      await app.crash(() => stopped.then(() => clock.advance(1)))
      rival = await rivalOf(app, clock)
    },
  ]
  for (let move = 0; move < MOVES; move++) {
    const runs = await unfinished()
    if (runs.length < 3) await app.start(`job${move}`, { agent: pick(AGENTS) })
    else await pick(moves)(pick(runs), runs)
  }
  await expectSoundStore(app.db())

  calm = true
  for (const release of thinking) release()
  const { changes } = (await app.server()).runtime.engine
  for (;;) {
    const changed = once(changes, 'run')
    const runs = await unfinished()
    if (runs.length === 0) break
    const busy = await app
      .db()
      .read((sql) => sql.get('SELECT id FROM runs WHERE due_at <= ?', [clock.now()]))
    const stuck = runs.filter(({ waiting }) => waiting && waiting.reason !== 'agent')
    for (const run of stuck) {
      if (run.waiting?.until) clock.set(Math.max(clock.now(), Date.parse(run.waiting.until)))
      else await (run.waiting?.reason === 'signal' ? signal(run) : help(run))
    }
    const still = !busy && stuck.length === 0 && isDeepStrictEqual(runs, await unfinished())
    expect({ deadlocked: still ? runs : [] }).toEqual({ deadlocked: [] })
    await changed
  }
  await rival.stop()
  return { app, acknowledged, cancelled }
}

test.each(Array.from({ length: SEEDS }, (_, seed) => seed + 1))('simulation %i', async (seed) => {
  const { app, acknowledged, cancelled } = await simulate(seed)
  const runs: RunView[] = await app.all('/runs')
  const byId = new Map(runs.map((run) => [run.id, run]))
  const sessions = new Map<string, any[]>()
  for (const run of runs) {
    if (!sessions.has(run.sessionId)) sessions.set(run.sessionId, await app.messages(run))
  }
  const said = (sessionId: string, role: string): string[] =>
    sessions.get(sessionId)!.flatMap((message) => (message.role === role ? message.content : []))
  const results = [...sessions.keys()].flatMap((id) => said(id, 'tool'))

  expect(runs.filter(({ status }) => status === 'failed')).toEqual([])
  expect(runs.map(({ id }) => id)).toEqual(expect.arrayContaining(acknowledged))

  // Only a cancel explains a cancelled run: its own, its parent's or its session's. A message is
  // also called off when waiting for it would be a deadlock.
  const explained = ({ id, parentId, sessionId, input }: RunView) =>
    cancelled.has(id) ||
    byId.get(parentId!)?.status === 'cancelled' ||
    runs.some((it) => it.sessionId === sessionId && it.id !== id && it.status === 'cancelled') ||
    (input.startsWith('letter') && results.some((text) => text.includes('cycle')))
  expect(runs.filter((run) => run.status === 'cancelled' && !explained(run))).toEqual([])

  // Each job was started once, and each input and message was read once, unless it was cancelled.
  const jobs = runs.map(({ input }) => input).filter((input) => input.startsWith('job'))
  expect(jobs).toEqual([...new Set(jobs)])
  for (const { sessionId, input } of runs) {
    const sent = runs.filter((run) => run.sessionId === sessionId && run.input === input)
    const read = said(sessionId, 'user').filter((text) => text === input).length
    expect(read).toBeLessThanOrEqual(sent.length)
    expect(read).toBeGreaterThanOrEqual(sent.filter(({ status }) => status === 'completed').length)
  }

  // A parent that completed has had each sub-agent's answer once, and each subscribed task's end.
  for (const { id, mode, parentId, input, output } of runs) {
    const parent = byId.get(parentId!)
    if (!input.startsWith('job') || parent?.status !== 'completed') continue
    const heard = sessions.get(parent.sessionId)!
    const asked = heard.findIndex(({ toolCalls }) => toolCalls?.[0].arguments.includes(id))
    const refused = ({ content }: any, at: number) =>
      content.includes('cycle') && (at === asked + 1 || content.includes(id))
    const due = mode === 'subagent' ? output !== null : asked >= 0 && !heard.some(refused)
    const reports = heard.filter(({ tool, content }) =>
      mode === 'subagent'
        ? tool === 'agent_spawn' && content === output
        : content.startsWith(`The task ${id}`) && !content.includes('with a question'),
    )
    expect({ input, reports: reports.length }).toEqual({ input, reports: due ? 1 : 0 })
  }

  const payments = app.read('payments').split('\n').slice(0, -1)
  expect(payments).toEqual([...new Set(payments)])
  const paid = results.flatMap((text) => /^Paid (\S+)/.exec(text)?.[1] ?? [])
  expect(payments).toEqual(expect.arrayContaining(paid))
  const signals = results.filter((text) => text.startsWith('The signal came'))
  expect(signals).toEqual([...new Set(signals)])
})
