import { describe, expect, test } from 'vitest'
import { startServer } from '../../../src/cli/server.ts'
import { readRun } from '../../../src/engine/records.ts'
import { sendSignal } from '../../../src/runtime/control.ts'
import { startApp } from '../../support/app.ts'
import { FakeClock } from '../../support/clock.ts'
import { call, calls, turns } from '../../support/model-server.ts'
import { never } from '../../support/waiting.ts'
import { held, resultsOf, runsOf, startCast } from './cast.ts'

const DAY = 86_400_000
const came = (data: unknown) => `The signal came, with: ${JSON.stringify(data)}`
const TIMED_OUT = 'Timed out: no signal "go" came.'

describe('a signal', () => {
  test('that comes before its wait is kept, in order, and is used once', async () => {
    const wait = ['signal_wait', { name: 'go', timeoutSeconds: 0 }] as [string, object]
    const first = held(calls(wait, wait, wait))
    const app = await startApp({ script: turns(first.script, 'Done.') })
    const run = await app.start()
    const path = `/tasks/${run.id}/signals`
    for (const _ of ['sent', 'sent again']) {
      await app.send('POST', `${path}/go`, { n: 1 }, { 'idempotency-key': 'one' })
    }
    await app.post(`${path}/other`, 0)
    await app.post(`${path}/go`, [2])
    expect((await app.send('POST', `${path}/no%20spaces`)).status).toBe(400)
    await app.restart()
    first.release()
    await app.settled(run)
    expect(resultsOf(app, 'worker')).toEqual([came({ n: 1 }), came([2]), TIMED_OUT])
    expect((await app.send('POST', `${path}/go`)).body.error.code).toBe('run_ended')
  })

  test('that is sent with no server sets an interrupted run going again', async () => {
    const app = await startApp({ script: never })
    const run = await app.start()
    await app.model.received(1)
    let status: string | undefined
    await app.restart(async () => {
      const passing = await startServer(app.project, { passing: true })
      const { runtime } = passing
      await sendSignal(runtime, run, { name: 'go', data: null })
      await app.model.received(2)
      status = (await runtime.engine.db.read((sql) => readRun(sql, run.id)))?.status
      await passing.stop()
    })
    expect(status).toBe('running')
  })

  test('that races the time-out has exactly one outcome', async () => {
    const clock = new FakeClock()
    const app = await startApp({
      clock,
      script: turns(
        call('signal_wait', { name: 'go', timeoutSeconds: 60 }),
        call('signal_wait', { name: 'sent' }),
        call('signal_wait', { name: 'go', timeoutSeconds: 0 }),
        'Done.',
      ),
    })
    /** What the wait in the race got, and what was left for a later one. */
    async function race(play: (send: () => Promise<unknown>, run: { id: string }) => unknown) {
      const run = await app.waiting(await app.start(), 'signal')
      expect(run.waiting).toMatchObject({
        detail: { name: 'go' },
        until: new Date(clock.now() + 60_000).toISOString(),
      })
      await play(() => app.act(run, 'signals/go', 1), run)
      await app.settled(await app.act(run, 'signals/sent'))
      const [raced, , later] = resultsOf(app, 'worker')
      return [raced, later]
    }
    const expire = () => clock.advance(60_000)
    const [won, lost] = [
      [came(1), TIMED_OUT],
      [TIMED_OUT, came(1)],
    ]

    expect(await race((send) => send().then(expire))).toEqual(won)
    const late = await race(async (send, run) => {
      expire()
      await app.until(run, ({ waiting }) => waiting?.detail.name === 'sent')
      await send()
    })
    expect(late).toEqual(lost)
    for (let turnsLater = 0; turnsLater < 8; turnsLater++) {
      const outcome = await race(async (send) => {
        const sent = send()
        for (let turn = 0; turn < turnsLater; turn++) await new Promise(setImmediate)
        expire()
        await sent
      })
      expect([won, lost]).toContainEqual(outcome)
    }
  })
})

test('a sleep of a month wakes, and so does one that falls due while the server is down', async () => {
  const clock = new FakeClock('2027-01-01T00:00:00Z')
  const app = await startApp({
    clock,
    settings: { concurrency: 1 },
    script: turns(
      ({ input }) => call('sleep', { seconds: (Number(input) * DAY) / 1000 }),
      ({ last }) => last,
    ),
  })
  const month = await app.waiting(await app.start('31'), 'sleep')
  const week = await app.waiting(await app.start('7'), 'sleep')
  expect(month.waiting?.until).toBe('2027-02-01T00:00:00.000Z')

  await app.crash(() => clock.advance(10 * DAY))
  expect((await app.settled(week)).output).toBe('Slept. It is now 2027-01-11T00:00:00.000Z.')
  await app.settled(await app.act(month, 'pause'))
  await app.act(month, 'resume')
  expect((await app.waiting(month, 'sleep')).waiting?.until).toBe(month.waiting?.until)
  clock.advance(21 * DAY)
  expect((await app.settled(month)).output).toBe('Slept. It is now 2027-02-01T00:00:00.000Z.')
})

describe('events', () => {
  test('tell of iterations, text, calls, the plan, the log, progress and status', async () => {
    const todos = [{ content: 'Look', status: 'in_progress' }]
    const child = held('Found.')
    const app = await startCast({
      child: child.script,
      worker: turns(
        {
          text: 'Starting.',
          extra: { reasoning_content: 'Hmm.' },
          ...calls(
            ['todo_write', { todos: [] }],
            ['todo_write', { todos }],
            ['log_write', { message: 'Low on disk.', level: 'warn' }],
            ['progress_push', { data: { done: 1 } }],
            ['progress_push', { data: 'x'.repeat(5000) }],
            ['read_file', { path: 'missing' }],
            ['agent_spawn', { agent: 'child', instruction: 'Look.' }],
          ),
        },
        'Done.',
      ),
    })
    const started = await app.start()
    expect(started.progressState).toEqual({ type: 'iteration' })
    const run = await app.waiting(started, 'agent')
    expect(run.progressState).toEqual({ type: 'custom', data: { done: 1 } })

    const before = await app.events(run)
    const subagent = { agent: 'child', runId: (await runsOf(app, 'child'))[0].id }
    const spawn = before.findLast(({ type }) => type === 'activity')
    expect(spawn).toMatchObject({ label: 'agent_spawn child', status: 'waiting', subagent })
    const poll = app.get(`/runs/${run.id}/events?after=${before.at(-1).seq}&wait=60`)
    child.release()
    expect((await poll).items[0]).toMatchObject({ type: 'status', status: 'pending' })
    await app.settled(run)

    const events = await app.events(run)
    const of = (wanted: string) => events.filter(({ type }) => type === wanted)
    expect(of('iteration')).toMatchObject([{ iteration: 1 }, { iteration: 2 }])
    expect(of('plan')).toMatchObject([{ todos }])
    expect(of('log')).toMatchObject([{ level: 'warn', message: 'Low on disk.' }])
    expect(of('custom')).toMatchObject([{ data: { done: 1 } }])
    expect(of('text').map(({ kind, text }) => `${kind}: ${text}`)).toEqual([
      'reasoning: Hmm.',
      'answer: Starting.',
      'answer: Done.',
    ])
    expect(
      of('status')
        .map(({ status }) => status)
        .join(' '),
    ).toBe('running waiting pending running completed')
    expect(of('activity')).toHaveLength(7)
    expect(of('activity').slice(-3)).toMatchObject([
      { status: 'failed', detail: expect.stringContaining('4000 characters') },
      { label: 'read_file missing', kind: 'read', status: 'failed', paths: ['missing'] },
      {
        id: spawn.id,
        kind: 'agent',
        status: 'completed',
        detail: 'Found.',
        parentId: null,
        subagent,
      },
    ])
    expect(
      (await app.get(`/runs/${run.id}/events?after=${events.at(-1).seq}&wait=3600`)).items,
    ).toEqual([])
  })

  test('tell of a compaction', async () => {
    const app = await startApp({ script: () => 'A long answer. '.repeat(200) })
    const { sessionId } = await app.chat('Hello.')
    const run = await app.settled(await app.post(`/sessions/${sessionId}/compact`))
    const figures = { used: expect.any(Number), window: 128_000 }
    expect((await app.events(run)).filter(({ type }) => type === 'compaction')).toMatchObject([
      { status: 'started', ...figures },
      { status: 'completed', ...figures },
    ])
  })
})
