// Processes that stop, die or linger, and a store that fails. To the store, a process that has died
// is one whose step never returns, so a crash here is a second engine that takes the run over.
import { describe, expect, test } from 'vitest'
import type { Db } from '../../src/engine/db.ts'
import { cancel, resume } from '../../src/engine/lifecycle.ts'
import { readMeter } from '../../src/engine/records.ts'
import { migrate, type Migration } from '../../src/engine/schema.ts'
import { next, wait, type Effect } from '../../src/engine/workflow.ts'
import { gate, never } from '../support/waiting.ts'
import { createWorld, done, emptyDb, hanging, launch, outage, step, type World } from './world.ts'

const once: Effect[] = [
  { kind: 'append', entry: { kind: 'note', body: 1 } },
  { kind: 'count', meter: 'calls', amount: 1 },
]

async function expectAppliedOnce(world: World) {
  expect(await world.rows('SELECT seq FROM entries')).toEqual([{ seq: 1 }])
  expect(await world.db.read((sql) => readMeter(sql, 'calls'))).toBe(1)
}

describe('a clean stop', () => {
  test.each(['repeatable', 'detached'] as const)(
    'aborts a %s step, and is no crash',
    async (reach) => {
      const first = hanging(reach, 4)
      const world = await createWorld({ first })
      await world.start('a')
      let { engine } = world
      for (const count of [1, 2, 3, 4]) {
        const { signal, interrupted } = await first.attempt(count)
        await engine.stop()
        expect([signal.aborted, interrupted]).toEqual([true, count > 1])
        await (engine = world.node()).start()
      }
      expect(await world.output('a')).toBe(5)
      expect(await world.history('a')).toEqual([
        ...Array(4).fill('first stopped'),
        'first ok',
        'close ok',
      ])
    },
  )

  test('gives a lasting step 30 s, keeps its result and starts no other', async () => {
    const [began, finish] = [gate(), gate()]
    const slow = hanging('lasting')
    const first = step('lasting', () => (began.open(), finish.opened.then(() => next('slow', {}))))
    const world = await createWorld({ first, slow })
    await world.cause(...launch('a'), ...launch('b', { step: 'slow' }))
    const [{ signal }] = await Promise.all([slow.attempt(), began.opened])
    const stopped = world.engine.stop()
    world.clock.advance(29_999)
    finish.open()
    expect(await world.reaches('a', 'pending')).toMatchObject({ step: 'slow', interrupted: false })
    expect(signal.aborted).toBe(false)
    world.clock.advance(1)
    await stopped
    expect(signal.aborted).toBe(true)
    expect(await world.run('b')).toMatchObject({ status: 'pending', interrupted: true, crashes: 0 })
    expect(slow.attempts).toHaveLength(1)
  })

  test('does not wait for a store that is away', async () => {
    const refused = gate()
    const refuse = async () => (refused.open(), Promise.reject(outage()))
    const first = step('lasting', async () => (world.meddlers.write.push(refuse, refuse), done()))
    const world = await createWorld({ first })
    await world.start('a')
    await refused.opened
    await new Promise(setImmediate)
    await world.engine.stop()
    expect(world.errors.splice(0)).toEqual([outage(), outage()])
    expect(await world.run('a')).toMatchObject({ status: 'running', stepCount: 0 })
  })
})

describe('the fence', () => {
  test('a zombie commits nothing', async () => {
    const [began, thaw] = [gate(), gate()]
    const zombie: Effect[] = [...once, ...launch('ghost')]
    const first = step('lasting', async (_, { interrupted, publish }) => {
      if (interrupted) return wait('close', {}, { reason: 'rest' }, { effects: once })
      began.open()
      await thaw.opened
      publish({ type: 'boo', data: {} })
      return done('stale', zombie)
    })
    const world = await createWorld({ first })
    await world.start('a')
    await began.opened
    await world.node().advance('a')
    const before = [
      await world.rows('SELECT * FROM runs'),
      await world.rows('SELECT * FROM events'),
    ]
    thaw.open()
    await world.engine.stop()
    expect([
      await world.rows('SELECT * FROM runs'),
      await world.rows('SELECT * FROM events'),
    ]).toEqual(before)
    expect(await world.history('a')).toEqual(['first interrupted', 'first waiting'])
    await expectAppliedOnce(world)
  })

  test('a process that learns of a takeover aborts its step and leaves the run alone', async () => {
    const first = hanging('lasting', 2)
    const world = await createWorld({ first })
    await world.start('a')
    const { signal } = await first.attempt()
    await world.node().start()
    await first.attempt(2)
    const taken = await world.run('a')
    await world.engine.refresh('a')
    expect(signal.aborted).toBe(true)
    await world.engine.stop()
    expect(await world.run('a')).toEqual(taken)
  })

  test('a process that learns of a cancel through another one aborts its step', async () => {
    const first = hanging('lasting')
    const world = await createWorld({ first })
    await world.engine.stop()
    await world.start('a')
    const worker = world.node()
    await worker.start()
    await first.attempt()
    await world.operate('a', cancel)
    await worker.refresh('a')
    expect(await world.output('a')).toEqual({ status: 'cancelled' })
  })

  test('of two claims that were given one epoch, only the stored one holds', async () => {
    const [began, thaw] = [gate(), gate()]
    const second = gate()
    const first = step('repeatable', async (_, { interrupted }) => {
      if (interrupted) return (second.open(), never())
      return (began.open(), thaw.opened.then(() => done('stale')))
    })
    const world = await createWorld({ first })
    await world.engine.stop()
    await world.start('a')
    const advanced = world.node().advance('a')
    await began.opened
    await world.write(({ sql }) => sql.run('UPDATE runs SET epoch = 0, claim_id = NULL'))
    await world.node().start()
    await second.opened
    thaw.open()
    await advanced
    expect(await world.run('a')).toMatchObject({ status: 'running', epoch: 1, stepCount: 1 })
  })
})

describe('the crash-loop guard', () => {
  async function crash(world: World, first: ReturnType<typeof hanging>, times: number) {
    await world.start('a')
    for (let count = 1; count <= times; count++) {
      await first.attempt(count)
      await world.node().start()
    }
  }

  test('three interruptions in a row park the run, on disk, until it is resumed', async () => {
    const first = hanging('repeatable', 3)
    const world = await createWorld({ first })
    await crash(world, first, 3)
    const { waiting } = await world.reaches('a', 'waiting')
    expect(waiting).toMatchObject({ reason: 'crash_loop', person: true, detail: { step: 'first' } })
    expect(world.syncs.at(-1)).toBe(true)
    expect(first.attempts.map(({ interrupted }) => interrupted)).toEqual([false, true, true])
    await world.engine.stop()
    await world.operate('a', resume)
    await world.node().start()
    expect(await world.output('a')).toBe(4)
  })

  test('work that outlives the process does not count', async () => {
    const first = hanging('detached', 4)
    const world = await createWorld({ first })
    await crash(world, first, 4)
    expect(await world.output('a')).toBe(5)
  })

  test('a cancel that came before the third crash is carried out', async () => {
    const first = hanging('repeatable', 3)
    const world = await createWorld({ first })
    await crash(world, first, 2)
    await first.attempt(3)
    await world.write(({ sql }) => sql.run("UPDATE runs SET request = 'cancel'"))
    await world.node().start()
    expect(await world.output('a')).toEqual({ status: 'cancelled' })
  })

  test.each([
    ['no step named gone', { step: 'gone' }],
    ['unknown workflow gone', { workflow: 'gone' }],
    ['Session nowhere does not exist', {}],
  ])('a run that cannot be advanced parks: %s', async (message, given) => {
    const [, orphan] = launch('orphan', { sessionId: 'nowhere' })
    const world = await createWorld({ first: step('store', async () => done(null, [orphan])) })
    await world.start('a', given)
    for (let count = 0; count < 3; count++) expect(await world.survive()).toContain(message)
    expect((await world.reaches('a', 'waiting')).waiting?.reason).toBe('crash_loop')
  })

  test('a run that crashes even in closing parks, though it was cancelled', async () => {
    const world = await createWorld({})
    await world.cause(...launch('a', { workflow: 'gone' }), { kind: 'cancel', runId: 'a' })
    for (let count = 0; count < 4; count++) await world.survive()
    const parked = await world.reaches('a', 'waiting')
    expect(parked).toMatchObject({ request: 'cancel', waiting: { reason: 'crash_loop' } })
  })
})

describe('a store that fails', () => {
  const refuse = () => Promise.reject(outage())
  const loseAcknowledgement =
    (db: Db): Db['write'] =>
    (body, how) =>
      db.write(body, how).then(refuse)

  test.each([
    ['refused', 'second'],
    ['refused', 'close'],
    ['kept but not acknowledged', 'second'],
    ['kept but not acknowledged', 'close'],
  ])('a commit that is %s before %s is retried, and the step is not', async (fault, following) => {
    let calls = 0
    const world = await createWorld({
      first: step('lasting', async () => {
        calls += 1
        world.meddlers.write.push(fault === 'refused' ? refuse : loseAcknowledgement(world.db))
        const effects = [...once, ...launch('child', { step: 'close', state: { output: 'woken' } })]
        return next(following, { output: 'out' }, { effects })
      }),
      second: step('lasting', async (state) => next('close', state)),
    })
    await world.start('a')
    expect(await world.survive()).toBe(outage().message)
    expect([await world.output('a'), await world.output('child'), calls]).toEqual([
      'out',
      'woken',
      1,
    ])
    expect(await world.history('a')).not.toContain('first interrupted')
    await expectAppliedOnce(world)
  })

  test('a claim that is kept but not acknowledged interrupts nothing', async () => {
    const first = step('lasting', async (_, { interrupted }) => done({ interrupted }))
    const world = await createWorld({ first })
    world.meddlers.write.push(
      (body, how) => world.db.write(body, how),
      loseAcknowledgement(world.db),
    )
    await world.start('a')
    await world.survive()
    expect(await world.output('a')).toEqual({ interrupted: false })
    expect(await world.history('a')).toEqual(['first ok', 'close ok'])
  })

  test('a read that fails does not cost the result of the step before', async () => {
    const world = await createWorld({
      first: step('lasting', async () => (world.meddlers.read.push(refuse), next('reads', {}))),
      reads: step('store', async (_, context) => done(await context.meter('calls'))),
    })
    await world.start('a')
    await world.survive()
    expect(await world.output('a')).toBe(0)
    expect(await world.history('a')).toEqual(['first ok', 'reads ok', 'close ok'])
  })

  test('when the store loses an unsynced commit, the run goes on from what is stored', async () => {
    const forget: Db['write'] = async (body, how) => {
      let value: any
      const undone = world.db.write(async (sql) => ((value = await body(sql)), refuse()), how)
      return undone.catch(() => value)
    }
    const world = await createWorld({
      first: step('repeatable', async (_, { interrupted }) => {
        if (!interrupted) world.meddlers.write.push(forget)
        return next('second', {}, { effects: once })
      }),
      second: step('repeatable', async (_, { journal }) => done(journal.length)),
    })
    await world.start('a')
    expect(await world.survive()).toContain('lost the latest commits')
    expect(await world.output('a')).toBe(1)
    expect(await world.history('a')).toEqual([
      'first interrupted',
      'first ok',
      'second ok',
      'close ok',
    ])
    await expectAppliedOnce(world)
  })
})

describe('the schema', () => {
  const running =
    (statement: string): Migration =>
    async (sql) => {
      await sql.run(statement)
    }
  const [one, two] = ['CREATE TABLE t (n INTEGER)', 'INSERT INTO t VALUES (2)'].map(running)
  const contents = (db: Db) =>
    db.read(async (sql) => [
      await sql.all('SELECT * FROM format'),
      await sql.all('SELECT * FROM t'),
    ])
  const second = [[{ version: 1 }, { version: 2 }], [{ n: 2 }]]

  test('each migration runs once, though several processes start together', async () => {
    const db = emptyDb()
    await Promise.all([1, 2, 3, 4].map(() => migrate(db, [one])))
    await Promise.all([1, 2, 3, 4].map(() => migrate(db, [one, two])))
    expect(await contents(db)).toEqual(second)
  })

  test('an upgrade that fails leaves nothing, and a newer format is refused untouched', async () => {
    const db = emptyDb()
    await migrate(db, [one, two])
    await expect(migrate(db, [one, two, two, running('NONSENSE')])).rejects.toThrow('syntax')
    await expect(migrate(db, [one])).rejects.toMatchObject({ code: 'storage_too_new' })
    expect(await contents(db)).toEqual(second)
  })
})
