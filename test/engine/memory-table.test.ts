import { expect, test } from 'vitest'
import { Memory } from '../../src/context/memory/memory.ts'
import { migrate } from '../../src/engine/schema.ts'
import { migrations } from '../../src/runtime/format.ts'
import { MemoryTable } from '../../src/runtime/memory-table.ts'
import { emptyDb } from './world.ts'

async function emptyTable() {
  const db = emptyDb()
  await migrate(db, migrations)
  return new MemoryTable(db)
}

test('a file is written only at the version that was read, and is listed in its own folder', async () => {
  const table = await emptyTable()
  expect(await table.write('agents/a/notes.md', 'one\0', undefined)).toBe(true)
  expect(await table.write('agents/a/notes.md', 'other', undefined)).toBe(false)
  const { text, version } = (await table.read('agents/a/notes.md'))!
  expect(text).toBe('one\0')
  expect(await table.write('agents/a/notes.md', 'two', version)).toBe(true)
  expect(await table.write('agents/a/notes.md', 'three', version)).toBe(false)
  await table.write('MEMORY.md', 'top', undefined)
  expect([await table.list(''), await table.list('agents/a')]).toEqual([
    ['MEMORY.md'],
    ['notes.md'],
  ])
})

test('two nodes that write at once lose nothing', async () => {
  const table = await emptyTable()
  const nodes = [new Memory(table), new Memory(table)]
  const facts = Array.from({ length: 20 }, (_, n) => `Fact ${n}`)
  await Promise.all(
    facts.map((content, n) => nodes[n % 2].write({ agent: 'a', scope: 'agent', content })),
  )
  const { text } = (await table.read('agents/a/MEMORY.md'))!
  expect(text.match(/Fact \d+/g)!.sort()).toEqual(facts.sort())
})
