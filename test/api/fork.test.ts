import { readFileSync } from 'node:fs'
import { describe, expect, test } from 'vitest'
import { startApp, type App } from '../support/app.ts'
import { cli } from '../support/cli.ts'
import { call, calls, turns } from '../support/model-server.ts'
import { agentOf, createProject, customTool } from '../support/project.ts'

const effect = customTool(
  'effect',
  `async ({ n }, { workspace }) => {
  require('fs').appendFileSync(workspace + '/effects', n + ' ')
  return 'did ' + n
}`,
)
const usage = { prompt_tokens: 100, completion_tokens: 10 }
/** Makes the effects 0 to `count` − 1, going by the last one that the request shows. */
const counting =
  (count: number, padding = '') =>
  ({ raw }: { raw: string }) => {
    const n = Number([...raw.matchAll(/did (\d+)/g)].at(-1)?.[1] ?? -1) + 1
    return n < count
      ? { ...call('effect', { n }), text: padding, usage: padding ? undefined : usage }
      : { text: 'Done.', usage }
  }

async function requestsOf(app: App, run: { id: string }) {
  const { url, secretFile } = (await app.server()).presence
  const headers = { 'x-khabot-secret': readFileSync(secretFile, 'utf8') }
  const steps = (await app.steps(run)).filter(({ name }) => name === 'call-model')
  const bodies = steps.map(async ({ seq }) =>
    (await fetch(`${url}/runs/${run.id}/steps/${seq}/request`, { headers })).text(),
  )
  return { steps, bodies: await Promise.all(bodies) }
}

test('every request can be had again byte for byte, with the reason for each change of its start', async () => {
  let asked = 0
  const main = { contextWindow: 14_000, body: { seed: 1 } }
  const settings = {
    models: { main },
    context: { keepIterations: 1 },
    retry: { initialDelayMs: 0 },
  }
  const app = await startApp({
    settings,
    files: {
      big: 'é line "quoted"\n'.repeat(400),
      ...customTool('lazy', '', { alwaysLoad: false }),
    },
    script() {
      if (++asked === 2) return { status: 500 }
      if (asked === 4) return call('tool_search', { query: 'lazy' })
      if (asked === 5)
        app.write({
          '.khabot/agents/worker/AGENT.md': 'Edited.',
          '.khabot/agents/worker/agent.json': { temperature: 0.5 },
        })
      if (asked === 20)
        app.configure({ ...settings, models: { main: { ...main, model: 'other' } } })
      return asked < 24
        ? {
            ...call('read_file', { path: 'big' }),
            text: 'x'.repeat(asked < 12 ? 10 : 5000),
            extra: { reasoning_content: 'Hm.' },
          }
        : 'Done.'
    },
  })
  const first = await app.chat('Read.')
  const second = await app.chat('Again.', { sessionId: first.sessionId })
  await app.restart(() => app.configure({}))

  const [one, two] = [await requestsOf(app, first), await requestsOf(app, second)]
  const sent = app.model.requests.map(({ raw }) => raw)
  expect([...one.bodies, ...two.bodies]).toEqual(sent)
  const changes = [...one.steps, ...two.steps].map(
    ({ detail }) => detail.changed as string[] | undefined,
  )
  expect(new Set(changes.flat())).toEqual(
    new Set([undefined, 'tools', 'mask', 'compaction', 'model', 'prompt']),
  )
  for (const [at, raw] of sent.entries()) {
    if (at === 0 || changes[at]) continue
    expect({ at, extends: raw.startsWith(sent[at - 1].slice(0, -2)) }).toEqual({
      at,
      extends: true,
    })
  }
  expect((await app.send('GET', `/runs/${first.id}/steps/1/request`)).body.error.message).toContain(
    'it is assemble',
  )
})

describe('a fork', () => {
  const fork = async (app: App, run: { id: string }, body?: object) =>
    app.settled(await app.act(run, 'fork', body))

  test('of a run that hit a limit goes on with a higher one, repeats nothing, and leaves the original alone', async () => {
    const app = await startApp({ files: effect, script: counting(5) })
    const run = await app.task('Count.', { maxIterations: 3, tags: ['t'] })
    const before = [await app.messages(run), await app.steps(run)]
    expect((await fork(app, run)).error?.code).toBe('max_iterations')

    const forked = await fork(app, run, { maxIterations: 10 })
    expect(forked).toMatchObject({
      status: 'completed',
      input: 'Count.',
      tags: ['t'],
      iterations: 6,
      tokenUsage: { input: 600 },
      forkedFrom: { runId: run.id, step: null },
    })
    expect(forked.sessionId).not.toBe(run.sessionId)
    expect(app.read('effects')).toBe('0 1 2 3 4 ')
    expect([
      await app.messages(run),
      await app.steps(run),
      await app.get(`/runs/${run.id}`),
    ]).toEqual([...before, run])
  })

  test("from any step begins at that step's iteration, with its counters", async () => {
    const app = await startApp({ files: effect, script: counting(3) })
    const run = await app.task()
    const steps = await app.steps(run)
    const sent = app.model.requests.map(({ raw }) => raw)
    app.model.script = () => ({ text: 'Stopped.', usage })
    for (const { seq } of steps) {
      const iteration = steps.filter((step) => step.name === 'assemble' && step.seq <= seq).length
      const forked = await fork(app, run, { fromStep: seq })
      expect(app.model.requests.at(-1)!.raw).toBe(sent[iteration - 1])
      expect(forked).toMatchObject({
        iterations: iteration,
        tokenUsage: { input: iteration * 100 },
      })
    }
    expect(app.read('effects')).toBe('0 1 2 ')
    expect((await app.send('POST', `/runs/${run.id}/fork`, { fromStep: 99 })).status).toBe(404)
  })

  test('of a finished run takes a message, a model and the edited agent, and outlives the original', async () => {
    const app = await startApp({ files: effect, script: counting(1) })
    const run = await app.task()
    app.write({ '.khabot/agents/worker/AGENT.md': 'Mended.' })
    const forked = await fork(app, run, { message: 'And now?', model: 'stronger' })
    const { body, messages, last } = app.model.requests.at(-1)!
    expect([body.model, messages.at(-2)!.content, last]).toEqual(['stronger', 'Done.', 'And now?'])
    expect(messages[0].content).toContain('Mended.')
    expect((await fork(app, run)).iterations).toBe(2)

    await app.send('DELETE', `/sessions/${run.sessionId}`)
    await app.restart()
    expect((await fork(app, forked, { message: 'More.' })).status).toBe('completed')
    expect(app.read('effects')).toBe('0 ')
  })

  test("still has the original's attachments once that is deleted", async () => {
    const app = await startApp()
    const run = await app.task('Read it.', {
      attachments: [{ filename: 'a.txt', data: btoa('attached') }],
    })
    const forked = await fork(app, run)
    await app.send('DELETE', `/sessions/${run.sessionId}`)
    app.model.script = turns(
      ({ input }) => call('read_file', { path: /\/\S+a\.txt/.exec(input)![0] }),
      ({ last }) => last,
    )
    expect((await fork(app, forked)).output).toBe('attached')
  })

  test('of a run whose answers were unusable asks for the last one again', async () => {
    const app = await startApp({ script: () => 'Not JSON.' })
    const run = await app.task('Go.', { outputSchema: { type: 'number' } })
    app.model.script = () => '7'
    expect((await fork(app, run)).output).toBe(7)
  })

  test('of a compacted run goes on from the summary, with the input word for word', async () => {
    const settings = { models: { main: { contextWindow: 10_000 } }, context: { masking: false } }
    const app = await startApp({ settings, files: effect, script: counting(30, 'x'.repeat(2000)) })
    const run = await app.task('Never push.', { maxIterations: 15 })
    const forked = await fork(app, run, { maxIterations: 50 })
    expect((await app.messages(run)).some(({ role }) => role === 'summary')).toBe(true)
    expect(forked.status).toBe('completed')
    expect(app.read('effects').trim().split(' ').map(Number)).toEqual([...Array(30).keys()])
    expect(app.model.requests.at(-1)!.input).toContain('Never push.')
  })

  test("keeps its children's results and their spending", async () => {
    const parent = turns(
      { ...call('agent_spawn', { agent: 'aide', instruction: 'Look.' }), usage },
      ({ last }) => ({ text: last, usage }),
    )
    const app = await startApp({
      agents: { worker: {}, aide: {} },
      script: (request) =>
        agentOf(request) === 'aide' ? { text: 'Found.', usage } : parent(request),
    })
    const run = await app.task('Go.', { budget: { maxTokens: 200 } })
    expect((await fork(app, run, { budget: { maxTokens: 220 } })).error?.code).toBe(
      'budget_exceeded',
    )
    expect((await fork(app, run, { budget: { maxTokens: 1000 } })).output).toBe('Found.')
    expect(app.model.requests).toHaveLength(3)
  })

  test('of a run that is under way does not take its open calls for undone', async () => {
    const script = turns(
      calls(['effect', { n: 0 }], ['ask_user', { question: 'Go on?' }], ['effect', { n: 1 }]),
      call('effect', { n: 1 }),
    )
    const app = await startApp({ files: effect, script })
    const forked = await fork(app, await app.task())
    expect(app.model.requests[1].results).toEqual([
      'did 0',
      expect.stringContaining('forked'),
      expect.stringContaining('forked'),
    ])
    expect([forked.waiting?.reason, app.read('effects')]).toEqual(['approval', '0 '])
  })

  test('from the command line', async () => {
    const sandbox = await createProject({ files: effect, script: counting(2) })
    const { id } = JSON.parse(
      (await cli(sandbox, 'run', 'worker', 'Go.', '--max-iterations', '1', '--json')).stdout,
    )
    expect(await cli(sandbox, 'fork', id, '--max-iterations', '9')).toMatchObject({
      code: 0,
      stdout: 'Done.\n',
    })
    expect(sandbox.read('effects')).toBe('0 1 ')
  })
})
