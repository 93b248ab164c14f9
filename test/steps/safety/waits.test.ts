// What makes a run wait for a person, and what stops it for good.
import { describe, expect, test } from 'vitest'
import { startApp, type AppOptions } from '../../support/app.ts'
import { FakeClock } from '../../support/clock.ts'
import { call, calls, turns } from '../../support/model-server.ts'
import { agentOf, customTool } from '../../support/project.ts'
import { eventually, gate } from '../../support/waiting.ts'
import { answer, approve, ASK_TO_PAY, PAY, resultsOf, thenDone } from './fixtures.ts'

const pay = (to: string) => call('pay', { to })
const paying = (options?: AppOptions) =>
  startApp({ settings: ASK_TO_PAY, files: PAY, script: thenDone(pay('ann')), ...options })

describe('an approval', () => {
  test('shows the call, and of two answers at once only one counts', async () => {
    const app = await paying()
    const run = await app.task()
    expect(run.waiting).toMatchObject({
      reason: 'approval',
      until: null,
      detail: {
        tool: 'pay',
        arguments: { to: 'ann' },
        reason: expect.stringContaining('rule pay'),
      },
    })
    expect(await app.events(run)).toContainEqual(
      expect.objectContaining({ type: 'activity', status: 'waiting' }),
    )
    expect(app.read('payments')).toBe('')

    const yes = () =>
      app.send('POST', `/runs/${run.id}/respond`, { waitId: run.waiting?.id, approve: true })
    const answers = await Promise.all([yes(), yes()])
    expect(new Set(answers.map(({ status }) => status))).toEqual(new Set([200, 409]))
    expect((await app.settled(run)).status).toBe('completed')
    expect(app.read('payments')).toBe('ann\n')
  })

  test('is for one call, and a wrong or stale answer changes nothing', async () => {
    const twice = calls(['pay', { to: 'ann' }], ['pay', { to: 'ann' }])
    const app = await paying({ script: thenDone(twice) })
    const first = await app.task()
    const second = await approve(app, first)
    const waitId = second.waiting?.id
    for (const [route, body, code] of [
      ['respond', { waitId: first.waiting?.id, approve: true }, 'stale_wait'],
      ['respond', { waitId, message: 'yes' }, 'invalid_request'],
      ['respond', { waitId, approve: false, allow: ['pay'] }, 'invalid_request'],
      ['respond', { waitId, approve: true, allow: ['bash('] }, 'invalid_request'],
      ['resume', undefined, 'not_resumable'],
    ] as const) {
      const refusal = await app.send('POST', `/runs/${first.id}/${route}`, body)
      expect(refusal.body.error.code).toBe(code)
    }
    expect((await app.settled(first)).waiting?.id).toBe(waitId)

    await answer(app, second, { approve: false, message: 'Once is enough.' })
    expect(resultsOf(app)).toEqual([
      'Paid ann.',
      'The user denied this call. The user said: Once is enough.',
    ])
    expect(app.read('payments')).toBe('ann\n')
  })

  test('passes its message on as the user’s, not as part of the result', async () => {
    const app = await paying()
    await approve(app, await app.task(), { message: 'Then stop.' })
    expect(resultsOf(app)).toEqual(['Paid ann.\n\n[Message from the user]: Then stop.'])
  })

  test('is refused after a cancel, and the session takes the next message', async () => {
    const app = await paying()
    const run = await app.chat('Pay.')
    expect((await app.act(run, 'cancel')).status).toBe('cancelled')
    const late = { waitId: run.waiting?.id, approve: true }
    expect((await app.send('POST', `/runs/${run.id}/respond`, late)).status).toBe(409)

    app.model.script = () => 'Still here.'
    expect((await app.chat('Hello?', { sessionId: run.sessionId })).output).toBe('Still here.')
    expect(resultsOf(app)).toEqual(['Not run: the run was cancelled.'])
    expect(app.read('payments')).toBe('')
  })

  test('is denied by a chat message, which is answered; a follow-up waits its turn', async () => {
    const both = calls(['pay', { to: 'ann' }], ['pay', { to: 'bob' }])
    const app = await paying({ script: ({ turn, last }) => (turn === 0 ? both : last) })
    const { id, sessionId, waiting } = await app.chat('Pay.')
    const later = await app.chat('Later.', { sessionId, followup: true })
    expect(later.waiting?.detail.runId).toBe(id)
    expect((await app.settled(id)).waiting).toEqual(waiting)

    const reply = await app.chat('Not today.', { sessionId })
    expect(reply.output).toMatch(/^Not run.*\n\n\[Message from the user\]: Not today\.$/)
    expect((await app.settled(later)).output).toBe('Later.')
    expect(app.read('payments')).toBe('')
  })

  test('cannot be given by an agent, even the one that created the task', async () => {
    const task = gate<string>()
    const app = await paying({
      agents: { boss: {}, worker: {} },
      script: (request) =>
        agentOf(request) === 'worker'
          ? pay('ann')
          : turns(
              call('task_create', { agent: 'worker', input: 'Pay.' }),
              async () => call('task_respond', { taskId: await task.opened, message: 'Approved.' }),
              'Done.',
            )(request),
    })
    const boss = await app.start('Go.', { agent: 'boss' })
    await app.model.received(2)
    const [child] = await app.all(`/runs?parentId=${boss.id}`)
    const { waiting } = await app.waiting(child, 'approval')
    task.open(child.id)
    await app.settled(boss)
    expect(resultsOf(app)[1]).toContain('Only a person')
    expect((await app.settled(child)).waiting).toEqual(waiting)
  })

  test('in a sub-agent settles the parent, which points at it', async () => {
    const spawn = call('agent_spawn', { agent: 'worker', instruction: 'Pay.' })
    const app = await paying({
      agents: { boss: {}, worker: {} },
      script: (request) => thenDone(agentOf(request) === 'boss' ? spawn : pay('ann'))(request),
    })
    const boss = await app.task('Go.', { agent: 'boss' })
    await approve(app, await app.settled(String(boss.waiting?.detail.runId)))
    expect((await app.settled(boss)).status).toBe('completed')
    expect(app.read('payments')).toBe('ann\n')
  })
})

describe('after an interruption', () => {
  test('the same once call waits for a person, and another does not', async () => {
    const again = call('pay', '{"note":null,"to":"ann"}')
    const script = thenDone(pay('ann'), pay('bob'), again, again)
    const app = await startApp({ files: PAY, script })
    process.once('paid', () => app.db().crash())
    const run = await app.task('Go.', { allow: ['pay'] })
    expect(resultsOf(app)).toEqual([expect.stringContaining('outcome is unknown'), 'Paid bob.'])
    expect(run.waiting?.detail.reason).toContain('interrupted before')
    expect(app.read('payments')).toBe('ann\nbob\n')
    expect((await approve(app, run)).status).toBe('completed')
    expect(app.read('payments')).toBe('ann\nbob\nann\nann\n')
  })

  test('a read that keeps dying parks, and rules added meanwhile bind it', async () => {
    const source = `async (_, { workspace }) => {
      require('fs').appendFileSync(workspace + '/tries', 'x')
      await new Promise(() => {})
    }`
    const files = { tries: '', ...customTool('look', source, { replay: 'repeat' }) }
    const app = await startApp({ files, script: thenDone(call('look')) })
    const run = await app.start()
    for (const tries of ['x', 'xx', 'xxx']) {
      await eventually(() => app.read('tries') === tries)
      await app.crash()
    }
    await app.waiting(run, 'crash_loop')
    app.configure({ permissions: { ask: ['look'] } })
    await app.act(run, 'resume')
    await app.waiting(run, 'approval')
    expect(app.read('tries')).toBe('xxx')
  })
})

describe('a rule that is tightened while a run waits', () => {
  test('beats the approval, which is not kept for the next call', async () => {
    const both = calls(['pay', { to: 'ann' }], ['write_file', { path: 'a', content: '' }])
    const app = await paying({ script: thenDone(both) })
    const run = await app.task()
    const permissions = { deny: ['pay'], ask: ['write_file'] }
    app.write({ '.khabot/agents/worker/agent.json': { modes: { task: { permissions } } } })
    const next = await approve(app, run, { message: 'Quickly.' })
    expect(next.waiting?.detail.tool).toBe('write_file')
    await approve(app, next)
    expect(resultsOf(app)[0]).toBe('Denied. The rule pay denies this tool. The user said: Quickly.')
    expect(app.read('payments')).toBe('')
  })

  test('holds the run while it cannot be read, and the approval is not lost', async () => {
    const app = await paying()
    const run = await app.task()
    app.configure({ permissions: { deny: ['pay('] } })
    const held = await approve(app, run)
    expect(held.waiting?.detail.error).toContain('pay(')
    expect(app.read('payments')).toBe('')
    app.configure(ASK_TO_PAY)
    await app.act(run, 'resume')
    expect((await app.settled(run)).status).toBe('completed')
    expect(app.read('payments')).toBe('ann\n')
  })
})

describe('a question', () => {
  const ask = (question: string): [string, object] => ['ask_user', { question }]

  test('outlasts a restart, and each of several gets its own answer', async () => {
    const app = await startApp({ script: thenDone(calls(ask('Who?'), ask('When?'))) })
    const first = await app.task()
    expect(first.waiting).toMatchObject({ reason: 'question', detail: { question: 'Who?' } })
    await app.restart()
    for (const wrong of [{ approve: true }, { message: ' ' }]) {
      const body = { waitId: first.waiting?.id, ...wrong }
      expect((await app.send('POST', `/runs/${first.id}/respond`, body)).status).toBe(400)
    }
    const second = await answer(app, first, { message: 'Ann' })
    expect(second.waiting?.detail.question).toBe('When?')
    await answer(app, second, { message: 'Now' })
    expect(resultsOf(app)).toEqual(['The user answered: Ann', 'The user answered: Now'])
  })

  test('is answered by a chat message', async () => {
    const app = await startApp({ script: turns(calls(ask('Who?')), ({ last }) => last) })
    const { sessionId } = await app.chat('Go.')
    expect((await app.chat('Ann', { sessionId })).output).toMatch(/from the user\]: Ann$/)
  })
})

describe('a pause', () => {
  test('lets the step finish, outlasts a restart, and ends under the rules of that time', async () => {
    const paused = gate()
    const script = turns(() => paused.opened.then(() => pay('ann')), 'Done.')
    const app = await startApp({ files: PAY, script })
    const run = await app.start()
    await app.model.received(1)
    await app.act(run, 'pause')
    paused.open()
    await app.waiting(run, 'paused')
    await app.restart(() => app.configure({ permissions: { deny: ['pay'] } }))
    expect(await app.settled(run)).toMatchObject({ iterations: 1, waiting: { reason: 'paused' } })

    await app.act(run, 'resume')
    expect((await app.settled(run)).status).toBe('completed')
    expect(app.model.requests).toHaveLength(2)
    expect(app.read('payments')).toBe('')
  })

  test('keeps an approval that is given meanwhile', async () => {
    const app = await paying()
    const run = await app.task()
    await app.act(run, 'pause')
    expect((await approve(app, run)).waiting?.reason).toBe('paused')
    expect(app.read('payments')).toBe('')
    await app.act(run, 'resume')
    await app.settled(run)
    expect(app.read('payments')).toBe('ann\n')
  })
})

describe('a limit', () => {
  const usage = { prompt_tokens: 900, completion_tokens: 100 }
  const onAndOn = () => ({ ...call('todo_read'), usage })
  const price = { input: 1000, cachedInput: 100, output: 2000 }

  test('of tokens holds across a crash', async () => {
    const script = turns({ ...pay('ann'), usage }, onAndOn, onAndOn)
    const app = await paying({ script })
    const waiting = await app.task('Go.', { budget: { maxTokens: 2500 } })
    await app.crash()
    expect(await approve(app, waiting)).toMatchObject({
      status: 'failed',
      error: { code: 'budget_exceeded', message: expect.stringContaining('3000 of 2500') },
      tokenUsage: { input: 2700, output: 300, cost: null },
    })
    expect(app.model.requests).toHaveLength(3)
  })

  test('of cost goes by the price, and counts what the run starts', async () => {
    const spawn = call('agent_spawn', { agent: 'worker', instruction: 'Go.' })
    const cached = { ...usage, prompt_tokens_details: { cached_tokens: 500 } }
    const app = await startApp({
      settings: { models: { main: { price } } },
      agents: { boss: { modes: { task: { budget: { maxCost: 2 } } } }, worker: {} },
      script: (request) => (agentOf(request) === 'boss' ? { ...spawn, usage: cached } : onAndOn()),
    })
    const boss = await app.task('Go.', { agent: 'boss' })
    const [child] = await app.all(`/runs?parentId=${boss.id}`)
    const error = { code: 'budget_exceeded' }
    expect(boss).toMatchObject({ error, iterations: 1, tokenUsage: { cache: 500, cost: 0.65 } })
    expect(child).toMatchObject({ error, iterations: 2, tokenUsage: { cost: 2.2 } })
  })

  test('of cost takes the provider’s figure, and without any is an error', async () => {
    const app = await startApp({ script: () => ({ ...onAndOn(), usage: { ...usage, cost: 3 } }) })
    const budget = { maxCost: 5 }
    expect(await app.task('Go.', { budget })).toMatchObject({
      error: { code: 'budget_exceeded' },
      tokenUsage: { cost: 6 },
    })
    app.model.script = onAndOn
    expect((await app.task('Go.', { budget })).error?.code).toBe('cost_unknown')
    expect(app.model.requests).toHaveLength(3)
  })

  test('for the day covers every run, until the next day', async () => {
    const clock = new FakeClock('2027-01-04T23:00:00Z')
    const settings = { dailyBudget: { maxTokens: 1000 } }
    const app = await startApp({ clock, settings, script: () => ({ text: 'Done.', usage }) })
    expect((await app.task()).status).toBe('completed')
    await app.restart()
    expect(await app.task()).toMatchObject({ error: { code: 'budget_exceeded' }, iterations: 0 })
    clock.set('2027-01-05T00:00:00Z')
    expect((await app.task()).status).toBe('completed')
  })

  test('of cost for the day stops the titles that it cannot count, until they have a price', async () => {
    const settings = { dailyBudget: { maxCost: 1e6 }, models: { main: { price } } }
    const app = await startApp({ settings })
    const unfinished = 'SELECT id FROM runs WHERE ended_at IS NULL'
    async function title() {
      const { sessionId } = await app.chat('Hello.')
      await eventually(async () => !(await app.db().read((sql) => sql.get(unfinished))))
      return (await app.get(`/sessions/${sessionId}`)).title
    }
    expect([await title(), await title()]).toEqual(['A title', null])
    expect(app.helper.requests).toHaveLength(1)
    expect(app.logs.filter(({ level }) => level === 'warn')).toMatchObject([
      { role: 'title', model: 'small', msg: expect.stringContaining('give it a price') },
    ])
    app.configure({ ...settings, models: { main: { price }, title: { price } } })
    expect(await title()).toBe('A title')
  })

  test('of time leaves out the wait for a person', async () => {
    const clock = new FakeClock()
    const app = await paying({ clock })
    const run = await app.task('Go.', { maxDurationSeconds: 60 })
    clock.advance(86_400_000)
    expect((await approve(app, run)).status).toBe('completed')
  })
})
