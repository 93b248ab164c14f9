import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { readFileSync, writeFileSync } from 'node:fs'
import { describe, expect, onTestFinished, test, vi } from 'vitest'
import type { Sql } from '../../src/engine/db.ts'
import { migrate } from '../../src/engine/schema.ts'
import { Sqlite } from '../../src/engine/sqlite.ts'
import { gate } from '../support/waiting.ts'
import { temporaryFile } from './world.ts'

const insert = (value: string) => (sql: Sql) => sql.change('INSERT INTO t VALUES (?)', [value])
const table = async (sql: Sql) => {
  await sql.run('CREATE TABLE t (value TEXT PRIMARY KEY)')
}
const open = (path: string) => new Sqlite(path, { onBroken: () => {} })

async function withTable() {
  const [datasync, onBroken] = [vi.fn(async () => {}), vi.fn()]
  const db = new Sqlite(temporaryFile(), { datasync, onBroken })
  onTestFinished(() => db.close())
  await migrate(db, [table])
  datasync.mockClear()
  return {
    db,
    datasync,
    onBroken,
    add: (value: string, sync = true) => db.write(insert(value), { sync }),
    values: async () => {
      const rows = await db.read((sql) => sql.all<any>('SELECT value FROM t ORDER BY value'))
      return rows.map(({ value }) => value)
    },
  }
}

describe('group commit', () => {
  test('the writes of one turn share a sync, and one that throws takes no other with it', async () => {
    const { db, add, values, datasync } = await withTable()
    const half = (sql: Sql) => insert('half')(sql).then(() => insert('a')(sql))
    const results = await Promise.allSettled([add('a'), db.write(half, { sync: true }), add('b')])
    expect(results.map(({ status }) => status)).toEqual(['fulfilled', 'rejected', 'fulfilled'])
    expect(await values()).toEqual(['a', 'b'])
    expect(datasync).toHaveBeenCalledOnce()
  })

  test('only those who asked wait for a sync, and one that is under way covers no later commit', async () => {
    const { db, add, datasync } = await withTable()
    const [began, finish] = [gate(), gate()]
    datasync.mockImplementationOnce(() => (began.open(), finish.opened))
    const answered: string[] = []
    const first = add('a').then(() => answered.push('write'))
    await began.opened
    const read = db.read(async () => {}, { sync: true }).then(() => answered.push('read'))
    const second = add('b')
    await add('c', false)
    expect(answered).toEqual([])
    finish.open()
    await Promise.all([first, read, second])
    expect(datasync).toHaveBeenCalledTimes(2)
  })

  test('a commit that nobody asked to sync is synced within a second', async () => {
    const { add, datasync } = await withTable()
    vi.useFakeTimers({ toFake: ['setTimeout', 'clearTimeout'] })
    onTestFinished(() => void vi.useRealTimers())
    await add('a', false)
    expect(datasync).not.toHaveBeenCalled()
    await vi.advanceTimersByTimeAsync(1000)
    expect(datasync).toHaveBeenCalledOnce()
  })

  test('a slow body shows its rows to no reader, and shares no transaction with later writes', async () => {
    const { db, add, values } = await withTable()
    const [began, finish] = [gate(), gate()]
    const slow = async (sql: Sql) => {
      await insert('never')(sql)
      began.open()
      await finish.opened
      throw new Error('refused')
    }
    const refused = db.write(slow, { sync: false }).catch(String)
    await began.opened
    const [seen, later] = [values(), add('later')]
    await new Promise(setImmediate)
    finish.open()
    expect([await refused, await later]).toEqual(['Error: refused', 1])
    expect(await seen).not.toContain('never')
    expect(await values()).toEqual(['later'])
  })
})

describe('the file', () => {
  test('has one owner, whose lock dies with it and whose commits do not', async () => {
    const path = temporaryFile()
    const script = `const db = new (require('better-sqlite3'))(process.argv[1], { timeout: 0 })
      db.exec('PRAGMA locking_mode = EXCLUSIVE; PRAGMA journal_mode = WAL')
      db.exec("CREATE TABLE t (value TEXT); INSERT INTO t VALUES ('kept')")
      console.log('held')
      process.stdin.on('end', () => db.close()).resume()`
    const owner = spawn(process.execPath, ['-e', script, path])
    onTestFinished(() => void owner.kill())
    await once(owner.stdout, 'data')
    expect(() => open(path)).toThrow(expect.objectContaining({ code: 'storage_locked' }))
    owner.kill('SIGKILL')
    await once(owner, 'exit')

    const db = open(path)
    expect(await db.read((sql) => sql.all('SELECT value FROM t'))).toEqual([{ value: 'kept' }])
    const rival = spawn(process.execPath, ['-e', script, path])
    onTestFinished(() => void rival.kill())
    expect(String(await once(rival.stderr, 'data'))).toContain('database is locked')
    await db.close()
  })

  test('of a newer format is refused, and not a byte of it changes', async () => {
    const path = temporaryFile()
    const newer = open(path)
    await migrate(newer, [table, async () => {}])
    await newer.close()
    const before = readFileSync(path)
    const older = open(path)
    await expect(migrate(older, [table])).rejects.toMatchObject({ code: 'storage_too_new' })
    await older.close()
    expect(readFileSync(path).equals(before)).toBe(true)
  })

  test('that is no database is refused', () => {
    const path = temporaryFile()
    writeFileSync(path, 'not a database'.repeat(100))
    expect(() => open(path)).toThrow(expect.objectContaining({ code: 'storage_unreadable' }))
  })
})

describe('the disk', () => {
  test('when full gives errors, keeps just what it acknowledged, and recovers', async () => {
    const { db, add, values } = await withTable()
    const limit = (pages: number) => db.read((sql) => sql.get(`PRAGMA max_page_count = ${pages}`))
    const big = 'z'.repeat(200_000)
    await add('a')
    await limit(10)
    const [before, full, after] = await Promise.allSettled([add('b'), add(big), add('c')])
    expect(full).toMatchObject({ reason: { code: 'storage_failed' } })
    const acknowledged = [before, after].flatMap(({ status }, index) =>
      status === 'fulfilled' ? 'bc'[index] : [],
    )
    expect(await values()).toEqual(['a', ...acknowledged])
    await limit(1000)
    await add(big)
    expect((await values()).at(-1)).toBe(big)
  })

  test('that fails one sync is never trusted again', async () => {
    const { db, add, values, datasync, onBroken } = await withTable()
    datasync.mockRejectedValueOnce(new Error('EIO'))
    const broken = { code: 'storage_failed', message: expect.stringContaining('EIO') }
    await expect(add('a')).rejects.toMatchObject(broken)
    await expect(add('b', false)).rejects.toMatchObject(broken)
    await expect(db.read(async () => {}, { sync: true })).rejects.toMatchObject(broken)
    expect(await values()).not.toContain('b')
    expect(datasync).toHaveBeenCalledOnce()
    expect(onBroken).toHaveBeenCalledOnce()
  })
})
