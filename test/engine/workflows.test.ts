// What a workflow can count on while nothing goes wrong with the process or the store.
import { describe, expect, test } from 'vitest'
import { toDocument } from '../../src/engine/documents.ts'
import { readEvents } from '../../src/engine/events.ts'
import { cancel, pause, resume } from '../../src/engine/lifecycle.ts'
import { watchedBy } from '../../src/engine/waits-for.ts'
import { end, next, wait, type Effect } from '../../src/engine/workflow.ts'
import { eventually, gate, never } from '../support/waiting.ts'
import { createWorld, done, go, hanging, launch, step, watching } from './world.ts'

const MONTH = 31 * 86_400_000
const listens = { step: 'listening' }
const note = (body: unknown): Effect => ({ kind: 'append', entry: { kind: 'note', body } })

describe('transitions and effects', () => {
  test('a step sees the effects of earlier ones, before their commit and after it', async () => {
    const document = toDocument({ text: 'kept' })
    const effects: Effect[] = [
      note('a\0b'),
      { kind: 'store', document },
      { kind: 'count', meter: 'cost', amount: 0.5 },
      { kind: 'count', meter: 'cost', amount: 2 },
      { kind: 'amend', sessionId: 'a', changes: { title: 'Named' } },
    ]
    const seen: unknown[] = []
    const look = (reach: 'store' | 'repeatable', following: string) =>
      step(reach, async (state, context) => {
        seen.push([
          (await context.journal.read(0)).map(({ seq, body }) => [seq, body]),
          await context.document(document.hash),
          await context.meter('cost'),
          context.session.data,
        ])
        return next(following, state)
      })
    const world = await createWorld({
      first: step('store', async () => next('before', { output: 'out' }, { effects })),
      before: look('store', 'after'),
      after: look('repeatable', 'close'),
    })
    await world.start('a')
    expect(await world.output('a')).toBe('out')
    const expected = [[[1, 'a\0b']], { text: 'kept' }, 2.5, { title: 'Named' }]
    expect(seen).toEqual([expected, expected])
    expect(await world.history('a')).toEqual(['first ok', 'before ok', 'after ok', 'close ok'])
  })

  test('all is committed before a step that reaches outside, and synced if it lasts', async () => {
    const reaches = ['store', 'store', 'repeatable', 'store', 'lasting', 'detached'] as const
    const stored: unknown[] = []
    const steps = reaches.map((reach, index) =>
      step(reach, async () => {
        stored.push([(await world.run('a')).stepCount, world.syncs.at(-1)])
        return next(index === 5 ? 'close' : String(index + 1), {})
      }),
    )
    const world = await createWorld(Object.fromEntries(steps.entries()))
    await world.start('a', { step: '0' })
    await world.reaches('a', 'completed')
    expect(stored.join(' ')).toBe('0,false 0,false 2,false 2,false 4,true 5,true')
    // The start, the claim, the three that reach outside, and the end.
    expect(world.syncs).toEqual([true, false, false, true, true, true])
  })

  test('an endless run of steps that only read the store still commits, and can be cancelled', async () => {
    const world = await createWorld({ first: step('store', async () => next('first', {})) })
    await world.start('a')
    await eventually(async () => (await world.run('a')).stepCount > 0)
    await world.operate('a', cancel)
    expect(await world.output('a')).toEqual({ status: 'cancelled' })
  })

  test.each([
    ['bug', () => Promise.reject(new Error('bug'))],
    ['the limit is 16384', async () => next('close', 'x'.repeat(20_000), { effects: [note(1)] })],
    ['no step named typo', async () => next('typo', {})],
    ['Only close may end', async () => end({ status: 'cancelled' }, {})],
  ])('a faulty step fails its run through close: %s', async (message, run) => {
    const world = await createWorld({ first: step('store', run) })
    await world.start('a')
    const error = { code: 'internal_error', message: expect.stringContaining(message) }
    expect(await world.output('a')).toEqual({ status: 'failed', error })
    expect(await world.survive()).toContain(message)
    expect(await world.history('a')).toEqual(['first failed', 'close ok'])
    expect(await world.rows('SELECT seq FROM entries')).toEqual([])
  })

  test('the runs of a session take turns, in the byte order of their ids', async () => {
    const world = await createWorld({
      first: step('store', async (_, { journal }) => done(journal.length, [note(1)])),
    })
    await world.start('head', { sessionId: 's', ...listens })
    const queue = ['run_a', 'run-b', 'run_B', 'run0']
    for (const id of queue) await world.start(id, { sessionId: 's' })
    expect(await world.run('run0')).toMatchObject({ status: 'pending', dueAt: null })
    await world.cause({ kind: 'cancel', runId: 'head' })
    expect(await Promise.all(queue.map(world.output))).toEqual([3, 0, 2, 1])
  })

  test('a live event shows while its step runs, and a later one replaces it', async () => {
    const [published, shown] = [gate(), gate()]
    const text = (value: string) => ({ type: 'text', key: 'reply', data: { value } })
    const world = await createWorld({
      first: step('repeatable', async (_, { publish }) => {
        publish(text('a'))
        publish(text('ab'))
        published.open()
        await shown.opened
        return done(null, [{ kind: 'publish', event: text('abc') }])
      }),
    })
    const events = async () =>
      (await world.db.read((sql) => readEvents(sql, 'a', 0, 10))).map(
        ({ seq, data }) => `${seq} ${String(data.value ?? data.status)}`,
      )
    await world.start('a')
    await published.opened
    world.clock.advance(100)
    await eventually(async () => (await events()).length > 1)
    expect(await events()).toEqual(['1 running', '2 ab'])
    shown.open()
    await world.output('a')
    expect(await events()).toEqual(['1 running', '3 abc', '4 completed'])
  })

  test('a listener that throws does not make a commit fail', async () => {
    const world = await createWorld({ first: step('store', async () => done('out')) })
    world.engine.changes.once('run', () => {
      throw new Error('deaf')
    })
    await world.start('a')
    expect(await world.output('a')).toBe('out')
    expect(await world.survive()).toBe('deaf')
  })
})

describe('signals and timers', () => {
  test('only a signal that it waits for wakes a run, and none is left when it ends', async () => {
    const world = await createWorld({})
    await world.start('a', listens)
    await world.reaches('a', 'waiting')
    expect(world.syncs.at(-1)).toBe(true)
    const to = { sessionId: 'a', runId: 'a' }
    await world.cause({ kind: 'signal', to, name: 'other', payload: 0 })
    expect(await world.run('a')).toMatchObject({ status: 'waiting', epoch: 1 })
    await world.cause(go('a', 1), go('a', 2))
    expect(await world.output('a')).toEqual([1, 2])
    await world.cause(go('a', 3))
    expect(await world.rows('SELECT name FROM signals')).toEqual([])
  })

  test('a signal to a session is kept for its next run', async () => {
    const world = await createWorld({})
    const [open, start] = launch('a', listens)
    const to = { sessionId: 'a', runId: null }
    await world.cause(open, { kind: 'signal', to, name: 'go', payload: 'early' })
    await world.cause(start)
    expect(await world.output('a')).toEqual(['early'])
  })

  test('timers fire in turn, be they a month off, fractional or never', async () => {
    const world = await createWorld({}, { concurrency: 1 })
    const now = world.clock.now()
    const waits = { far: now + MONTH, near: now + 0.5, never: 1e300 }
    for (const [id, until] of Object.entries(waits)) {
      await world.start(id, { ...listens, state: { until } })
      await world.reaches(id, 'waiting')
    }
    world.clock.advance(MONTH - 1)
    expect(await world.output('near')).toBe('timed out')
    expect(await world.run('far')).toMatchObject({ status: 'waiting', epoch: 1 })
    world.clock.advance(1)
    expect(await world.output('far')).toBe('timed out')
    expect(await world.run('never')).toMatchObject({ status: 'waiting', epoch: 1 })
  })

  test('a timer that falls due while no process runs fires at the next start', async () => {
    const world = await createWorld({})
    await world.start('a', { ...listens, state: { until: world.clock.now() + 1000 } })
    await world.reaches('a', 'waiting')
    await world.engine.stop()
    world.clock.advance(MONTH)
    await world.node().start()
    expect(await world.output('a')).toBe('timed out')
  })
})

describe('watches', () => {
  test('a parent that waits for its child holds no slot', async () => {
    const effects = [...launch('child', { step: 'work' }), watching('child', 'a')]
    const first = step('store', async () => next('listening', {}, { effects }))
    const world = await createWorld(
      { first, work: step('lasting', async () => done()) },
      { concurrency: 1 },
    )
    await world.start('a')
    expect(await world.output('a')).toEqual([{ runId: 'child' }])
  })

  test('a watch fires once, whether it comes twice before the end or after it', async () => {
    const world = await createWorld({})
    for (const id of ['watched', 'early', 'late']) await world.start(id, listens)
    await world.cause(watching('watched', 'early'), watching('watched', 'early'))
    await world.operate('watched', cancel)
    expect(await world.output('early')).toEqual([{ runId: 'watched' }])
    await world.cause(watching('watched', 'late'))
    expect(await world.output('late')).toEqual([{ runId: 'watched' }])
  })

  test('the watch of a run that has ended does not stand in the way of the next', async () => {
    const world = await createWorld({})
    await world.start('watched', listens)
    for (const id of ['a', 'b']) {
      await world.start(id, { sessionId: 's', ...listens })
      await world.cause(watching('watched', id, 's'))
    }
    await world.operate('a', cancel)
    await world.output('a')
    const awaited = (id: string) => world.db.read((sql) => watchedBy(sql, id))
    expect([await awaited('a'), await awaited('b')]).toMatchObject([[], [{ id: 'watched' }]])
    await world.cause(go('watched'))
    expect(await world.output('b')).toEqual([{ runId: 'watched' }])
  })

  test('a watcher hears of a wait that it asked about, and can release that wait only', async () => {
    const terms = { id: 'asked', reason: 'question' }
    const world = await createWorld({
      first: step('store', async () => wait('listening', {}, terms)),
    })
    await world.start('watcher', listens)
    const to = { sessionId: 'watcher', runId: 'watcher' }
    const watch = { kind: 'watch', watchedId: 'a', to, name: 'go', reason: 'question' } as const
    await world.cause(...launch('a'), watch)
    expect(await world.output('watcher')).toEqual([{ runId: 'a', waitId: 'asked' }])
    for (const waitId of ['stale', 'asked']) {
      const signal = { name: 'go', payload: waitId }
      await world.cause({ kind: 'release', runId: 'a', waitId, signal })
    }
    expect(await world.output('a')).toEqual(['asked'])
  })
})

describe('cancel and pause', () => {
  test('a cancel aborts the step, does not wait for it, and goes through close', async () => {
    const first = hanging('lasting')
    const world = await createWorld({ first })
    await world.start('a')
    await world.start('queued', { sessionId: 'a' })
    const { signal } = await first.attempt()
    await world.operate('queued', cancel)
    await world.operate('a', cancel)
    expect(await world.output('a')).toEqual({ status: 'cancelled' })
    expect(signal.aborted).toBe(true)
    expect(await world.history('a')).toEqual(['first cancelled', 'close ok'])
    expect(await world.run('queued')).toMatchObject({ status: 'cancelled', stepCount: 0 })
  })

  test('a cancel is not heard by a step that has already returned', async () => {
    const heard: string[] = []
    const first = step('repeatable', async (_, { signal }) => {
      signal.addEventListener('abort', () => heard.push('first'))
      return next('second', {})
    })
    const second = hanging('repeatable')
    const world = await createWorld({ first, second })
    await world.start('a')
    const { signal } = await second.attempt()
    signal.addEventListener('abort', () => heard.push('second'))
    await world.operate('a', cancel)
    expect(await world.output('a')).toEqual({ status: 'cancelled' })
    expect(heard).toEqual(['second'])
  })

  test('a cancel needs no free slot', async () => {
    const world = await createWorld({ first: step('repeatable', never) }, { concurrency: 1 })
    await world.start('busy')
    await world.start('a')
    await world.operate('a', cancel)
    expect(await world.output('a')).toEqual({ status: 'cancelled' })
    expect(await world.history('a')).toEqual(['close ok'])
  })

  test('a cancelled run whose close must wait does wait, and ends cancelled', async () => {
    const close = step('store', async ({ outcome, waited }) =>
      waited
        ? end(outcome, {})
        : wait('close', { outcome, waited: true }, { reason: 'trouble', person: true }),
    )
    const world = await createWorld({ close })
    await world.start('a', listens)
    await world.operate('a', cancel)
    const parked = await world.until('a', (run) => run.outcome ?? run.waiting?.person)
    expect(parked.status).toBe('waiting')
    await world.operate('a', resume)
    expect(await world.output('a')).toEqual({ status: 'cancelled' })
  })

  test('a pause lets the step finish, and the next one learns that the run stood still', async () => {
    const [began, finish] = [gate(), gate()]
    const world = await createWorld({
      first: step('lasting', () => (began.open(), finish.opened.then(() => next('second', {})))),
      second: step('repeatable', async (_, { resumed, interrupted }) =>
        done({ resumed, interrupted }),
      ),
    })
    await world.start('a')
    await began.opened
    await world.operate('a', pause)
    finish.open()
    const { waiting } = await world.reaches('a', 'waiting')
    expect(waiting).toMatchObject({ reason: 'paused', person: true, detail: { step: 'second' } })
    await world.operate('a', resume)
    expect(await world.output('a')).toEqual({ resumed: true, interrupted: false })
  })

  test('a paused run keeps a signal, and is not woken by it', async () => {
    const world = await createWorld({})
    await world.start('a', listens)
    await world.reaches('a', 'waiting')
    await world.operate('a', pause)
    const paused = await world.until('a', ({ waiting }) => waiting?.reason === 'paused')
    await world.cause(go('a', 'kept'))
    expect(await world.run('a')).toEqual(paused)
    await world.operate('a', resume)
    expect(await world.output('a')).toEqual(['kept'])
  })
})

describe('dispatch', () => {
  test('a higher priority starts first, and an urgent run never queues behind others', async () => {
    const order: string[] = []
    const free = gate()
    const first = step('repeatable', async (_, { run }) => (order.push(run.id), done()))
    const busy = step('repeatable', () => free.opened.then(() => done()))
    const world = await createWorld({ first, busy }, { concurrency: 1 })
    await world.start('busy', { step: 'busy' })
    const priorities = { low: -1, plain: 0, high: 5, later: 0 }
    for (const [id, priority] of Object.entries(priorities)) await world.start(id, { priority })
    await world.start('urgent', { urgent: true, priority: -9 })
    await world.output('urgent')
    expect(order).toEqual(['urgent'])
    free.open()
    await world.output('low')
    expect(order).toEqual(['urgent', 'high', 'plain', 'later', 'low'])
  })

  test('a process that serves one command advances only the trees that it is asked about', async () => {
    const first = step('store', async () => done())
    const world = await createWorld({ first }, { scope: 'woken' })
    await world.engine.stop()
    await world.cause(...launch('a'), ...launch('child', { rootId: 'a' }), ...launch('other'))
    const engine = world.node()
    await engine.start()
    engine.wake(await world.run('a'))
    await Promise.all(['a', 'child'].map(world.output))
    await engine.stop()
    expect(await world.run('other')).toMatchObject({ status: 'pending', epoch: 0 })
  })

  test('duplicate, early and late wakes do nothing', async () => {
    const first = hanging('lasting')
    const world = await createWorld({ first })
    await world.start('a')
    await world.start('b', { ...listens, state: { until: world.clock.now() + 1000 } })
    await world.start('queued', { sessionId: 'a' })
    await world.start('ended', { step: 'close' })
    await Promise.all([first.attempt(), world.reaches('b', 'waiting'), world.output('ended')])
    const before = await world.rows('SELECT * FROM runs ORDER BY id')
    for (const id of ['a', 'b', 'queued', 'ended', 'unknown']) await world.engine.advance(id)
    expect(await world.rows('SELECT * FROM runs ORDER BY id')).toEqual(before)
    expect(first.attempts).toHaveLength(1)
  })

  test('a wake that comes early, as by another machine’s clock, is made up for', async () => {
    const world = await createWorld({})
    await world.start('a', { ...listens, state: { until: world.clock.now() + 1000 } })
    await world.reaches('a', 'waiting')
    await world.engine.stop()
    await world.node().advance('a')
    world.clock.advance(1000)
    expect(await world.output('a')).toBe('timed out')
  })

  test('a wake that comes as the run is being parked here is not dropped', async () => {
    const world = await createWorld({
      first: step('store', async () => {
        world.meddlers.write.push(async (body, how) => {
          const value = await world.db.write(body, how)
          await world.cause(go('a', 'from afar'))
          await here.advance('a')
          return value
        })
        return next('listening', {})
      }),
    })
    await world.engine.stop()
    await world.start('a')
    const here = world.node()
    await here.advance('a')
    expect(await world.output('a')).toEqual(['from afar'])
  })
})
