import { describe, expect, onTestFinished, test } from 'vitest'
import type { Sql } from '../../../src/engine/db.ts'
import { readMeter } from '../../../src/engine/records.ts'
import type { Transaction } from '../../../src/engine/transaction.ts'
import { next, type Effect } from '../../../src/engine/workflow.ts'
import { startPostgres } from '../../support/postgres-server.ts'
import { eventually, gate } from '../../support/waiting.ts'
import { createWorld, done, emptyDb, launch, step } from '../world.ts'

const SYNC = { sync: true }
/** Resolves once the row is locked, which `run` would not wait for. */
const bump = (sql: Sql, id: string) => sql.change('UPDATE t SET n = n + 1 WHERE id = ?', [id])

async function withTable() {
  const db = emptyDb()
  await db.write(async (sql) => {
    await sql.run('CREATE TABLE t (id TEXT PRIMARY KEY, n BIGINT) WITHOUT ROWID')
    await sql.run("INSERT INTO t VALUES ('a', 0), ('B', 0)")
  }, SYNC)
  const counts = async () =>
    (await db.read((sql) => sql.all<any>('SELECT n FROM t ORDER BY id'))).map(({ n }) => n)
  return { db, counts }
}

describe('the dialect', () => {
  test('answers as SQLite does, and leaves a quoted question mark alone', async () => {
    const { db } = await withTable()
    const query = `SELECT 'it''s ?' AS "what?", COUNT(*) AS count, SUM(n) + ? AS sum,
      MIN(id) AS least, MAX(n) < ? AS truth, 'a' < 'B' AS "byLocale" FROM t`
    expect(await db.read((sql) => sql.get(query, [2 ** 52, 1]))).toEqual({
      'what?': "it's ?",
      count: 2,
      sum: 2 ** 52,
      truth: 1,
      least: 'B',
      byLocale: 1,
    })
  })

  test.each([true, false])('a write with sync %s asks the server for just that', async (sync) => {
    const setting = await emptyDb().write((sql) => sql.get('SHOW synchronous_commit'), { sync })
    expect(setting).toEqual({ synchronous_commit: sync ? 'on' : 'off' })
  })
})

describe('transactions', () => {
  test('a read sees one moment', async () => {
    const { db } = await withTable()
    const sums = await db.read(async (sql) => {
      const before = await sql.get('SELECT SUM(n) AS n FROM t')
      await db.write((other) => bump(other, 'a'), SYNC)
      return [before, await sql.get('SELECT SUM(n) AS n FROM t')]
    })
    expect(sums).toEqual([{ n: 0 }, { n: 0 }])
  })

  test('a body that hides a failed statement is not told that it committed', async () => {
    const { db, counts } = await withTable()
    const hiding = async (sql: Sql) => {
      await bump(sql, 'a')
      await sql.run("INSERT INTO t VALUES ('a', 0)").catch(() => {})
    }
    await expect(db.write(hiding, SYNC)).rejects.toThrow('duplicate key')
    expect(await counts()).toEqual([0, 0])
  })

  test('the loser of a deadlock is run again', async () => {
    const { db, counts } = await withTable()
    const holds = { a: gate(), B: gate() }
    let bodies = 0
    const cross = (own: 'a' | 'B', other: 'a' | 'B') =>
      db.write(async (sql) => {
        bodies += 1
        await bump(sql, own)
        holds[own].open()
        await holds[other].opened
        await bump(sql, other)
      }, SYNC)
    await Promise.all([cross('a', 'B'), cross('B', 'a')])
    expect(await counts()).toEqual([2, 2])
    expect(bodies).toBeGreaterThan(2)
  })

  test('two that want each other’s session never deadlock: the one out of order gives way', async () => {
    const world = await createWorld({})
    await world.cause(launch('a')[0], launch('b')[0])
    const holds = { a: gate(), b: gate() }
    const refusals: string[] = []
    const cross = (own: 'a' | 'b', other: 'a' | 'b') => async (tx: Transaction) => {
      await tx.lockSession(own)
      holds[own].open()
      await holds[other].opened
      await tx.lockSession(other).catch((error) => {
        refusals.push(`${own}: ${error.message}`)
        throw error
      })
    }
    await Promise.all([world.write(cross('a', 'b')), world.write(cross('b', 'a'))])
    expect(refusals).toEqual([expect.stringMatching(/^a: could not obtain lock/)])
  })

  test('sessions do not queue for the row of a meter that they share', async () => {
    const world = await createWorld({})
    const count = (id: string) => world.write(async (tx) => tx.counts.add('day', 1, id))
    const held = world.holdNextWrite()
    const first = count('a')
    await held.reached
    await count('b')
    held.release()
    await first
    expect(await world.db.read((sql) => readMeter(sql, 'day'))).toBe(2)
  })

  test('a connection that is lost fails its transaction, and no later one', async () => {
    const { db, counts } = await withTable()
    const cut = async (sql: Sql) => {
      await bump(sql, 'a')
      await sql.get('SELECT pg_terminate_backend(pg_backend_pid())')
    }
    await expect(db.write(cut, SYNC)).rejects.toMatchObject({ code: 'storage_failed' })
    await db.write((sql) => bump(sql, 'B'), SYNC)
    expect(await counts()).toEqual([1, 0])
  })
})

test('when the server crashes under load, every run ends and nothing lasting is done twice', async () => {
  const server = await startPostgres()
  onTestFinished(server.stop)
  const [ROUNDS, ids] = [12, ['a', 'b', 'c', 'd', 'e', 'f']]
  const paid: string[] = []
  const underLoad = gate()
  const effects: Effect[] = [
    { kind: 'append', entry: { kind: 'note', body: null } },
    { kind: 'count', meter: 'notes', amount: 1 },
  ]
  const steps = {
    first: step('repeatable', async (state) => next('think', state, { effects })),
    think: step('repeatable', async (state) => next('pay', state, { effects })),
    pay: step('lasting', async ({ round = 1 }, { run, interrupted, journal }) => {
      if (!interrupted && paid.push(`${run.id} ${round}`) === 10) underLoad.open()
      return round < ROUNDS ? next('first', { round: round + 1 }) : done(journal.length)
    }),
  }
  const world = await createWorld(steps, { db: emptyDb(server.url) })
  await world.cause(...ids.flatMap((id) => launch(id)))
  await underLoad.opened
  await server.kill()
  await expect(world.run('a')).rejects.toMatchObject({ code: 'storage_failed' })
  await server.start()

  await eventually(async () => {
    world.clock.advance(1000)
    return (await world.rows('SELECT id FROM runs WHERE ended_at IS NULL')).length === 0
  })
  for (const id of ids) expect(await world.output(id)).toBe(2 * ROUNDS)
  expect(await world.db.read((sql) => readMeter(sql, 'notes'))).toBe(2 * ROUNDS * ids.length)
  expect(paid.toSorted()).toEqual([...new Set(paid)].sort())
  expect(paid).toHaveLength(ROUNDS * ids.length)
  const reported = world.errors.splice(0).map(({ message }) => message)
  expect(reported).not.toEqual([])
  for (const message of reported) expect(message).toMatch(/cannot be used|lost the latest commits/)
})
