// Forced races: one transaction is held open, with its locks, until another has run into it.
// On PostgreSQL they are two connections. On SQLite the second simply comes after the first.
import { describe, expect, test } from 'vitest'
import { toDocument } from '../../src/engine/documents.ts'
import { cancel } from '../../src/engine/lifecycle.ts'
import { readMeter } from '../../src/engine/records.ts'
import { next, wait, type StepResult } from '../../src/engine/workflow.ts'
import { purgeSession } from '../../src/runtime/purge.ts'
import { postgresUrl } from '../support/postgres-schema.ts'
import { eventually, gate } from '../support/waiting.ts'
import { createWorld, done, go, launch, step, watching, type World } from './world.ts'

const BLOCKED = `SELECT pid FROM pg_stat_activity
  WHERE wait_event_type = 'Lock' AND application_name = current_setting('application_name')`

type Contender = () => unknown

async function race(world: World, first: Contender, ...others: Contender[]) {
  const held = world.holdNextWrite()
  const leader = first()
  await held.reached
  const followers = others.map((other) => other())
  if (postgresUrl) await eventually(async () => (await world.rows(BLOCKED)).length >= others.length)
  held.release()
  await Promise.all([leader, ...followers])
}

/** A world whose run `a` is inside a step. `commit` has that step return. */
async function midStep(result: StepResult<unknown>) {
  const [began, finish] = [gate(), gate()]
  const first = step('lasting', () => (began.open(), finish.opened.then(() => result)))
  const world = await createWorld({ first, second: step('lasting', async () => done('ran')) })
  await world.start('a')
  await began.opened
  return { world, commit: () => finish.open() }
}

describe.each(['the step', 'the other'])('when %s is first', (winner) => {
  const inOrder = (ofStep: Contender, other: Contender): [Contender, Contender] =>
    winner === 'the step' ? [ofStep, other] : [other, ofStep]
  const waits = wait('listening', {}, { reason: 'signal', signals: ['go'] })

  test('a signal against a wait wakes the run', async () => {
    const { world, commit } = await midStep(waits)
    await race(world, ...inOrder(commit, () => world.cause(go('a', 1))))
    expect(await world.output('a')).toEqual([1])
  })

  test('a cancel against a wait ends the run', async () => {
    const { world, commit } = await midStep(waits)
    await race(world, ...inOrder(commit, () => world.operate('a', cancel)))
    expect(await world.output('a')).toEqual({ status: 'cancelled' })
    expect(await world.history('a')).toEqual(['first waiting', 'close ok'])
  })

  test('a cancel against the last commit leaves one ending', async () => {
    const { world, commit } = await midStep(done('out'))
    await race(world, ...inOrder(commit, () => world.operate('a', cancel)))
    await world.engine.stop()
    expect(await world.run('a')).toMatchObject({ status: 'completed', request: null, dueAt: null })
    expect(await world.history('a')).toEqual(['first ok', 'close ok'])
  })

  test('two watchers of an ending run are each told once', async () => {
    const { world, commit } = await midStep(done())
    for (const id of ['0', 'z']) {
      await world.start(id, { step: 'listening' })
      await world.reaches(id, 'waiting')
    }
    const [older, newer] = ['0', 'z'].map((id) => () => world.cause(watching('a', id)))
    await race(world, ...inOrder(commit, older), newer)
    const told = [{ runId: 'a' }]
    expect([await world.output('0'), await world.output('z')]).toEqual([told, told])
  })
})

test('a cancel that is ahead of a commit keeps its result, and the next step never begins', async () => {
  const { world, commit } = await midStep(next('second', {}))
  await race(world, () => world.operate('a', cancel), commit)
  expect(await world.output('a')).toEqual({ status: 'cancelled' })
  expect(await world.history('a')).toEqual(['first ok', 'close ok'])
})

test('sessions that all signal each other, and count against one meter, lose nothing', async () => {
  const ids = ['a', 'b', 'c', 'd', 'e', 'f']
  const world = await createWorld({
    first: step('lasting', async (_, { run }) => {
      const meters = run.id < 'd' ? ['cost', 'tokens'] : ['tokens', 'cost']
      const counts = meters.map((meter) => ({ kind: 'count', meter, amount: 1 }) as const)
      const effects = [...counts, ...ids.map((id) => go(id, run.id))]
      return next('second', {}, { effects })
    }),
    second: step('repeatable', async () => next('listening', { count: ids.length })),
  })
  await world.cause(...ids.flatMap((id) => launch(id)))
  for (const id of ids) expect(((await world.output(id)) as string[]).sort()).toEqual(ids)
  for (const meter of ['cost', 'tokens']) {
    expect(await world.db.read((sql) => readMeter(sql, meter))).toBe(ids.length)
  }
})

describe('a purge', () => {
  const document = toDocument('shared')
  const store = (sessionId: string) => ({ kind: 'store', document, sessionId }) as const
  const purge = (world: World, id: string) => () =>
    world.write(async (tx) => (await tx.lockSession(id)) && purgeSession(tx.sql, id))

  /** The sessions `a` and `b`, of which `a` holds the document. */
  async function holding() {
    const world = await createWorld({})
    await world.cause(launch('a')[0], launch('b')[0], store('a'))
    return world
  }

  test.each(['before', 'after'])(
    'just %s another session stores a document leaves it',
    async (when) => {
      const world = await holding()
      const [purging, storing] = [purge(world, 'a'), () => world.cause(store('b'))]
      await (when === 'before' ? race(world, purging, storing) : race(world, storing, purging))
      expect(await world.rows('SELECT hash, body FROM documents')).toEqual([document])
      expect(await world.rows('SELECT session_id FROM holdings')).toEqual([{ session_id: 'b' }])
    },
  )

  test('just before another session takes hold by hash alone makes that fail', async () => {
    const world = await holding()
    const hold = () => world.cause({ kind: 'hold', sessionId: 'b', hashes: [document.hash] })
    await race(world, purge(world, 'a'), () => expect(hold()).rejects.toThrow('is missing'))
  })

  test('of the last two holders at once deletes the document', async () => {
    const world = await holding()
    await world.cause({ kind: 'hold', sessionId: 'b', hashes: [document.hash] })
    await race(world, purge(world, 'a'), purge(world, 'b'))
    expect(await world.rows('SELECT hash FROM documents')).toEqual([])
  })

  test('that has locked a session as a run is started in it leaves a new session', async () => {
    const world = await holding()
    const run = launch('a', { step: 'close', state: { output: 'ran' } })
    const purging = world.write(async (tx) => {
      await tx.lockSession('a')
      starting.open(world.cause(store('a'), ...run))
      if (postgresUrl) await eventually(async () => (await world.rows(BLOCKED)).length > 0)
      await purgeSession(tx.sql, 'a')
    })
    const starting = gate<Promise<void>>()
    await Promise.all([purging, starting.opened])
    expect(await world.output('a')).toBe('ran')
    expect(await world.rows('SELECT hash, body FROM documents')).toEqual([document])
  })
})
