// Staying inside the window: the prefix, long results, masks, compactions and refusals.
import * as fc from 'fast-check'
import { describe, expect, test } from 'vitest'
import { FakeClock } from '../../support/clock.ts'
import { call, calls, turns, type Answer, type Request } from '../../support/model-server.ts'
import { customTool, hiddenAgentOf } from '../../support/project.ts'
import { gate, never } from '../../support/waiting.ts'
import {
  compactionsOf,
  entriesOf,
  expectFinished,
  extendsRequest,
  isSummary,
  job,
  modelCallsOf,
  refusal,
  startJob,
  stepOf,
  summariser,
} from './job.ts'

const SMALL = { window: 8000, contextWindow: 8000 }
const tokensOf = ({ raw }: Request) => Math.ceil(raw.length / 4)

describe('the prefix', () => {
  test('over 200 iterations and a restart, it changes only at markers, and the journal gives each request again', async () => {
    const halfway = gate()
    const work = job(204, (n) => [60, 900, 2400][n % 3])
    const app = await startJob({
      window: 14_000,
      contextWindow: 14_000,
      agents: { worker: { modes: { task: { tools: ['work'], maxIterations: 300 } } } },
      script(request) {
        if (stepOf(request) !== 100) return work(request)
        app.model.script = work
        halfway.open()
        return never()
      },
    })
    const started = await app.start()
    await halfway.opened
    await app.restart()
    const run = await app.settled(started)
    expectFinished(run)

    const { requests } = app.model
    const [abandoned] = requests.splice(100, 1)
    expect(requests[100].raw).toBe(abandoned.raw)
    const throughs = (await modelCallsOf(app, run)).map(({ through }) => through)
    expect(throughs).toHaveLength(205)
    const markers = await entriesOf(app, run, 'mask', 'compaction')
    const breaks = [...requests.keys()].slice(1)
    const marked = (at: number) =>
      markers.some(({ seq }) => seq > throughs[at - 1] && seq <= throughs[at])
    expect(breaks.filter((at) => !extendsRequest(requests[at], requests[at - 1]))).toEqual(
      breaks.filter(marked),
    )
    expect(new Set(markers.map(({ kind }) => kind))).toEqual(new Set(['mask', 'compaction']))
    expect(markers.length).toBeLessThan(20)
    expect(app.model.overflows).toBe(0)

    const steps = (await app.steps(run)).filter(({ detail }) => detail.through)
    for (const at of breaks.filter((it) => marked(it) || it % 25 === 0)) {
      const again = await app.get(`/runs/${run.id}/steps/${steps[at].seq}/request`)
      expect(JSON.stringify(again)).toBe(requests[at].raw)
    }
  })

  test('the prompt is rebuilt at a run’s start, and only if its sources changed', async () => {
    const app = await startJob({
      clock: new FakeClock(),
      script: turns('One.', call('memory_write', { content: 'Likes tea.' }), 'Two.', 'Three.'),
    })
    const { sessionId } = await app.chat('first')
    await app.restart()
    await app.chat('second', { sessionId })
    await app.chat('third', { sessionId })
    const [first, second, afterWrite, third] = app.model.requests
    expect(extendsRequest(second, first) && extendsRequest(afterWrite, second)).toBe(true)
    expect(third.messages[0].content).toContain('- Likes tea.')
  })

  test('no cut point, parallel call, cancel or message makes a request that a strict server refuses', async () => {
    const app = await startJob({ ...SMALL, settings: { context: { keepIterations: 1 } } })
    const move = fc.record({
      sizes: fc.array(fc.constantFrom(0, 700, 5000, 20_000), { minLength: 1, maxLength: 4 }),
      id: fc.constantFrom(undefined, '', 'same'),
      also: fc.constantFrom('', '', 'message', 'cancel', 'sleep', 'ask', 'overflow', 'compact'),
    })
    const plays = await fc.sample(fc.array(move, { minLength: 8, maxLength: 12 }), {
      seed: 4,
      numRuns: 6,
    })
    let compactions = 0
    for (const moves of plays) {
      app.model.script = () => 'Hello.'
      let said = 0
      const say = (sessionId?: string) => app.say(`Rule ${++said}.`, { sessionId })
      const run = await app.settled(await say())
      const { sessionId } = run
      const active = async () =>
        (await app.all(`/runs?sessionId=${sessionId}`)).findLast(({ endedAt }) => !endedAt)
      app.model.script = async () => {
        const { sizes, id, also } = moves.shift() ?? {}
        if (also === 'compact') await app.post(`/sessions/${sessionId}/compact?wait=0`)
        if (!sizes || also === 'compact') return 'Answered.'
        if (also === 'overflow') return refusal('Qué largo')
        if (also === 'message') await say(sessionId)
        if (also === 'cancel') await app.act(await active(), 'cancel')
        const list = sizes.map((chars, n) => ({ name: 'work', args: { n, chars } as object, id }))
        if (also === 'sleep') list.splice(1, 0, { name: 'sleep', args: { seconds: 9999 }, id })
        if (also === 'ask') list.splice(1, 0, { name: 'bash', args: { command: 'true' }, id })
        return { calls: list }
      }
      for (let over = false; !over;) {
        over = moves.length === 0
        await say(sessionId)
        for (let next; (next = await active());) {
          const { waiting, error } = await app.until(next, (it) => it.waiting ?? it.endedAt)
          expect(error).toBeNull()
          if (!waiting) continue
          if (waiting.reason === 'approval' && moves.length % 2) await say(sessionId)
          else await app.act(next, 'cancel')
        }
      }
      const { raw } = app.model.requests.at(-1)!
      const taken = (await app.messages(run)).filter(({ role }) => role === 'user')
      expect(taken.filter(({ content }) => !raw.includes(content))).toEqual([])
      compactions += (await entriesOf(app, run, 'compaction')).length
    }
    expect(app.model.refusals).toEqual([])
    expect(compactions).toBeGreaterThan(15)
  })
})

describe('long results', () => {
  test('in an 8k window, a first result of 2 MB is shown by its ends, and every page asked for is seen', async () => {
    const whole = Array.from({ length: 200_000 }, (_, n) => String(n).padStart(9)).join('\n')
    const pages: string[] = []
    let id = ''
    const app = await startJob({
      ...SMALL,
      files: {
        whole,
        ...customTool(
          'dump',
          `async (_, { workspace }) => require('fs').readFileSync(workspace + '/whole', 'utf8')`,
        ),
      },
      script({ results }) {
        const shown = results.at(-1)
        if (shown === undefined) return id ? 'The page was lost.' : call('dump')
        id ||= /id "(r\d+)"/.exec(shown)![1]
        const [note, offset] = /\n\[[^\]]*offset (\d+)\.\]/.exec(shown)!
        pages.push(shown.slice(0, shown.indexOf(note)))
        return pages.length < 8 ? call('result_read', { id, offset: Number(offset) }) : 'Finished.'
      },
    })
    const run = await app.task()
    expectFinished(run)
    const [first] = app.model.requests[1].results
    expect(first.length).toBeLessThanOrEqual(6000)
    expect(first.endsWith('199999')).toBe(true)
    expect(pages.join('').length).toBeGreaterThan(40_000)
    expect(whole.startsWith(pages.join(''))).toBe(true)
    expect(await entriesOf(app, run, 'compaction')).not.toEqual([])
    expect(app.model.overflows).toBe(0)
  })

  test('the results of one reply share half the window, so that the model gets to see them', async () => {
    const many = Array.from({ length: 8 }, (_, n): [string, object] => [
      'work',
      { n, chars: 50_000 },
    ])
    const app = await startJob({
      window: 32_000,
      contextWindow: 32_000,
      script: turns(calls(...many), 'Finished.'),
    })
    expectFinished(await app.task())
    expect(app.model.requests[1].results.filter((it) => it.includes('result_read'))).toHaveLength(8)
  })

  test('old results are masked in a batch, and result_read brings one back', async () => {
    const work = job(Infinity, 6000)
    const app = await startJob({
      settings: { context: { keepIterations: 2 } },
      script(request) {
        const id = /hidden.*id "(r\d+)"/.exec(request.results[0] ?? '')?.[1]
        if (!id) return work(request)
        if (request.last.includes('no result with')) return 'Finished.'
        return call('result_read', { id: request.last.startsWith('step 1 ') ? 'r1' : id })
      },
    })
    const run = await app.task()
    expectFinished(run)
    const masked = app.model.requests.at(-3)!.results.map((it) => it.includes('hidden'))
    expect(masked.length).toBeGreaterThan(5)
    expect(masked).toEqual(masked.map((_, at) => at < masked.length - 2))
    const stored = (await app.messages(run)).find(({ role }) => role === 'tool')
    expect(app.model.requests.at(-2)!.last).toBe(stored.content)
    expect(stored.content.length).toBeGreaterThan(6000)
  })

  test('with masking off, none is', async () => {
    const settings = { context: { keepIterations: 2, masking: false } }
    const app = await startJob({ settings, script: job(12, 6000) })
    await app.task()
    expect(app.model.requests.at(-1)!.results.filter((it) => it.length > 6000)).toHaveLength(12)
  })
})

describe('compaction', () => {
  test('after three, the input, the user’s words, the todos and a skill are there word for word', async () => {
    const todos = [{ content: 'Port the parser', status: 'in_progress' }]
    const work = job(16, 2400)
    const app = await startJob({
      ...SMALL,
      files: { '.khabot/skills/style/SKILL.md': 'House style.\n\nIndent with three tabs.' },
      async script(request) {
        if (app.model.requests.length > 1) return work(request)
        await app.act(await started, 'messages', { message: 'show me before you push' })
        return calls(['todo_write', { todos }], ['skill', { name: 'style' }])
      },
    })
    const started = app.start('Rewrite the importer in Zig.')
    const run = await app.settled(await started)
    expectFinished(run)
    const events = await compactionsOf(app, run)
    expect(events.filter(({ status }) => status === 'completed').length).toBeGreaterThanOrEqual(3)
    expect(events[0]).toMatchObject({ status: 'started', window: 8000 })
    expect(events[0].used).toBeGreaterThanOrEqual(8000 * 0.85)
    expect(events[1].used).toBeLessThan(events[0].used * 0.8)

    const { input } = app.model.requests.at(-1)!
    expect(input).toMatch(/^\[Runtime note\]: The earlier conversation was compacted/)
    expect(input).toContain('<message>\nRewrite the importer in Zig.\n</message>')
    expect(input).toContain('<message>\nshow me before you push\n</message>')
    expect(input).toContain('- [in_progress] Port the parser')
    expect(input).toContain('Indent with three tabs.')
    const stored = (await app.messages(run)).filter(({ tool }) => tool === 'work')
    expect(stored.filter(({ content }) => content.length > 2400)).toHaveLength(16)
    expect(app.model.overflows).toBe(0)
  })

  test.each<[string, Answer]>([
    ['empty', { text: ' ' }],
    ['cut off', { text: 'So far: st', finish: 'length' }],
    ['refused', refusal('No such model', 404)],
    ['failing', refusal('Oops', 500)],
  ])('a summary that is %s replaces nothing, and is tried again later', async (_, answer) => {
    const app = await startJob({
      contextWindow: 8000,
      settings: { retry: { maxAttempts: 1 } },
      script: job(12, 2400),
      hidden: (request) => (app.model.requests.length < 9 ? answer : summariser(request)),
    })
    const run = await app.task()
    expectFinished(run)
    const statuses = (await compactionsOf(app, run)).map(({ status }) => status)
    expect(statuses).toEqual(['started', 'failed', 'started', 'completed'])
    const requests = app.model.requests.slice(0, 10)
    expect(requests.slice(1).every((it, at) => extendsRequest(it, requests[at]))).toBe(true)
  })

  test('one that the run cannot do without fails it, or waits for a person, with the history whole', async () => {
    const app = await startJob({ window: 6000, script: job(8), hidden: () => '' })
    const failed = await app.task()
    expect(failed.error?.code).toBe('compaction_failed')
    expect(failed.error?.message).toContain('models.compact')
    expect(await entriesOf(app, failed, 'compaction')).toEqual([])

    app.helper.script = () => refusal('Incorrect API key', 401)
    const parked = await app.task()
    expect(parked.waiting?.reason).toBe('retries_exhausted')
    app.helper.script = summariser
    expectFinished(await app.settled(await app.act(parked, 'resume')))
  })

  test.each([
    ['as its settings say', { contextWindow: 2000 }],
    ['though its settings do not say so', {}],
  ])('a compact model with a far smaller window reads it all in chunks, %s', async (_, compact) => {
    const app = await startJob({
      contextWindow: 12_000,
      hiddenWindow: 2000,
      settings: { context: { masking: false }, models: { compact } },
      script: job(20, 1500),
    })
    const run = await app.task()
    expectFinished(run)
    expect(run.iterations).toBe(21)
    const [{ body }] = await entriesOf(app, run, 'compaction')
    const last = Number(/\d+/.exec(body.summary))
    expect(last).toBeGreaterThan(10)
    for (const agent of ['memory', 'compact']) {
      const read = app.helper.requests.filter(
        (it) => hiddenAgentOf(it) === agent && tokensOf(it) <= 2000,
      )
      expect(read.length).toBeGreaterThan(3)
      const text = read
        .map(({ input }) => /<transcript>\n([^]*)\n<\/transcript>/.exec(input)![1])
        .join('')
      expect(text.match(/step \d+ done/g)).toHaveLength(last)
    }
    expect(app.helper.overflows > 0).toBe(!('contextWindow' in compact))
  })

  test('on request: the summary is the output, and the next message is told apart from it', async () => {
    const app = await startJob({ script: () => 'Hello.' })
    const { sessionId } = await app.chat('Call me Ada.')
    const compact = () => app.post(`/sessions/${sessionId}/compact`)
    expect(await compact()).toMatchObject({ status: 'completed', output: 'So far: step 0 done.' })
    expect(await compact()).toMatchObject({ status: 'completed', output: 'So far: step 0 done.' })
    expect(app.helper.requests.filter(isSummary)).toHaveLength(1)
    await app.chat('Who am I?', { sessionId })
    const { messages, input } = app.model.requests.at(-1)!
    expect(messages).toHaveLength(2)
    expect(input).toMatch(/Call me Ada\.[^]*\n\n\[Message from the user\]: Who am I\?$/)
    expect((await app.send('POST', '/sessions/none/compact')).status).toBe(404)
  })

  test('the user’s words are kept within a budget: the first and the latest, and long ones cut', async () => {
    const app = await startJob({ ...SMALL, script: () => 'Noted.' })
    const { sessionId } = await app.chat('The first rule.')
    for (let n = 1; n <= 9; n++) await app.chat(`Paste ${n}: ${'text '.repeat(700)}`, { sessionId })
    await app.chat('The last rule.', { sessionId })
    await app.post(`/sessions/${sessionId}/compact`)
    await app.chat('Go on.', { sessionId })
    const { input } = app.model.requests.at(-1)!
    expect(input).toMatch(/The first rule\.[^]*Paste 9[^]*left out.*result_read[^]*The last rule\./)
    expect(input.length).toBeLessThan(4000)
    expect(app.model.overflows).toBe(0)
  })

  async function cancelledWhileCompacting() {
    const asked = gate<Request>()
    const app = await startJob({
      ...SMALL,
      script: job(8, 2400),
      hidden: (request) =>
        isSummary(request) ? (asked.open(request), never()) : summariser(request),
    })
    const run = await app.say('Work.')
    const { closed } = await asked.opened
    await app.act(run, 'cancel')
    await closed
    return { app, run: await app.settled(run) }
  }

  test('a cancel aborts it, replaces nothing, and the session goes on', async () => {
    const { app, run } = await cancelledWhileCompacting()
    expect(run.status).toBe('cancelled')
    expect(await entriesOf(app, run, 'compaction')).toEqual([])
    app.helper.script = summariser
    const again = await app.chat('Go on.', { sessionId: run.sessionId })
    expectFinished(again)
    expect(await entriesOf(app, run, 'compaction')).toHaveLength(1)
    expect(run.iterations + again.iterations).toBe(9)
  })

  test('a cancel tells those who are watching that it has failed', async () => {
    const { app, run } = await cancelledWhileCompacting()
    expect((await compactionsOf(app, run)).map(({ status }) => status)).toEqual([
      'started',
      'failed',
    ])
  })
})

describe('refusals', () => {
  test.each([
    ['that states the window', "This model's maximum context length is 7000 tokens."],
    ['that states none', 'Prompt is too long'],
    ['never seen before', 'E4012: la solicitud no cabe'],
  ])('five overflows in a wording %s all recover', async (_, words) => {
    let overflows = 0
    const work = job(Infinity, 3000)
    const app = await startJob({
      script(request) {
        if (overflows === 5) return 'Finished.'
        // Nothing that the run learns can spare it the next one.
        const due = tokensOf(request) > 7000 || stepOf(request) >= 6 * (overflows + 1)
        if (due) overflows += 1
        return due ? refusal(words) : work(request)
      },
    })
    const run = await app.task('Mind the gap.')
    expectFinished(run)
    expect((await entriesOf(app, run, 'compaction')).length).toBeGreaterThanOrEqual(5)
    expect(run.iterations).toBeGreaterThan(15)
    expect(app.model.requests.at(-1)!.input).toContain('Mind the gap.')
  })

  test('the window that an overflow states is kept to, so there is no second', async () => {
    const app = await startJob({ window: 7000, script: job(16) })
    const run = await app.task()
    expectFinished(run)
    expect(app.model.overflows).toBe(1)
    expect((await modelCallsOf(app, run)).at(-1).window).toBe(7000)
  })

  test('an input that cannot fit fails at once, says what to do, and does not spoil its session', async () => {
    const app = await startJob(SMALL)
    const run = await app.chat('word '.repeat(10_000))
    expect(run.error?.code).toBe('context_overflow')
    expect(run.error?.message).toMatch(/larger window.*8000 tokens/)
    expect(app.model.requests).toHaveLength(1)
    expect(await app.chat('A short one.', { sessionId: run.sessionId })).toMatchObject({
      output: 'Done.',
    })
  })

  test('overflows that no compaction cures end the run after three', async () => {
    const work = job(3)
    const app = await startJob({
      script: (request) => (stepOf(request) < 3 ? work(request) : refusal('Prompt is too long')),
    })
    const run = await app.task()
    expect(run.error?.code).toBe('context_overflow')
    expect(await entriesOf(app, run, 'compaction')).toHaveLength(3)
  })

  test('a refusal that is no overflow leaves the window as it was, and the user’s words too', async () => {
    const work = job(9, 12_000)
    const app = await startJob({
      script: (request) =>
        app.model.requests.length === 3
          ? refusal('Shard 7 hiccuped')
          : request.raw.includes('Work.')
            ? work(request)
            : 'Yes.',
    })
    const rules = 'Never touch production. '.repeat(200)
    const { sessionId } = await app.chat(rules)
    const run = await app.chat('Work.', { sessionId })
    expectFinished(run)
    expect(await entriesOf(app, run, 'compaction')).toHaveLength(1)
    expect(new Set((await modelCallsOf(app, run)).map(({ window }) => window))).toEqual(
      new Set([128_000]),
    )
    expect(app.model.requests.at(-1)!.input).toContain(rules)
    expect(app.model.requests.at(-1)!.last.length).toBeGreaterThan(12_000)
  })

  test('one that compacting does not cure waits for a person, in the provider’s words', async () => {
    const work = job(4)
    const app = await startJob({
      script: (request) => (stepOf(request) < 3 ? work(request) : refusal('Region is sealed')),
    })
    const run = await app.task()
    expect(run.waiting).toMatchObject({ reason: 'retries_exhausted', until: null })
    expect(run.waiting?.detail.error).toContain('Region is sealed')
    expect(app.model.requests.length).toBeLessThanOrEqual(6)
    app.model.script = work
    expectFinished(await app.settled(await app.act(run, 'resume')))
  })
})

describe('usage', () => {
  const counting = (steps: number, count: (request: Request) => number | null, chars = 2400) => {
    const work = job(steps, chars)
    return (request: Request) => {
      const tokens = count(request)
      const usage = tokens === null ? null : { prompt_tokens: tokens, completion_tokens: 0 }
      return { ...work(request), usage }
    }
  }

  test.each([null, 0])(
    'when it is %s, compaction and budgets go by a flagged estimate',
    async (count) => {
      const app = await startJob({ ...SMALL, script: counting(8, () => count) })
      const run = await app.task()
      expectFinished(run)
      expect(await entriesOf(app, run, 'compaction')).toHaveLength(1)
      expect(app.model.overflows).toBe(0)
      const sent = [...app.model.requests, ...app.helper.requests]
        .map(tokensOf)
        .reduce((a, b) => a + b)
      expect(run.tokenUsage).toMatchObject({ estimated: true })
      expect(run.tokenUsage.input / sent).toBeCloseTo(1, 1)
      const capped = await app.task('Go.', { budget: { maxTokens: 10_000 } })
      expect(capped).toMatchObject({ error: { code: 'budget_exceeded' }, iterations: 3 })
    },
  )

  let before = 0
  test.each<[string, (request: Request) => number]>([
    ['a small constant', () => 10],
    ['a constant that could be a window', () => 1200],
    ['only what was not cached', (request) => -before + (before = tokensOf(request))],
  ])(
    'a count that is %s neither shrinks the window nor hides that it is full',
    async (_, count) => {
      const app = await startJob({
        window: 20_000,
        contextWindow: 20_000,
        script: counting(11, count, 6000),
      })
      const run = await app.task()
      expectFinished(run)
      expect((await modelCallsOf(app, run)).filter(({ window }) => window !== 20_000)).toEqual([])
      expect(await entriesOf(app, run, 'compaction')).toHaveLength(1)
      expect(app.model.overflows).toBe(0)
    },
  )

  test('a server that cuts requests short in silence is found out, and that reply is not acted on', async () => {
    const app = await startJob({
      settings: { context: { masking: false } },
      script: counting(22, (request) => Math.min(6000, tokensOf(request))),
    })
    const run = await app.task()
    expectFinished(run)
    const made = await modelCallsOf(app, run)
    const found = made.findIndex(({ error }) => error)
    expect(made[found].error).toMatch(/read only 6000 tokens.*contextWindow/)
    expect(made).toHaveLength(run.iterations + 1)
    const later = app.model.requests.slice(found + 1).map(tokensOf)
    expect(later.length).toBeGreaterThan(4)
    expect(Math.max(...later)).toBeLessThan(6000)
  })

  test('reasoning that the server stops counting is not taken for truncation', async () => {
    const app = await startJob({
      script: ({ turn }) => ({
        text: 'Yes.',
        extra: { reasoning_content: 'Hm. '.repeat(9000) },
        usage: { prompt_tokens: [3200, 3600, 3300][turn] },
      }),
    })
    const { sessionId } = await app.chat('One')
    await app.chat('Two', { sessionId })
    await app.chat('Three', { sessionId })
    expect(app.model.requests.map(({ turn }) => turn)).toEqual([0, 1, 2])
  })
})
