import { symlinkSync } from 'node:fs'
import { join } from 'node:path'
import * as fc from 'fast-check'
import { expect, test } from 'vitest'
import { Memory } from '../../../src/context/memory/memory.ts'
import { facts, onDisk, page, project, Table } from './fixtures.ts'

async function leaving(text: string, maxLines: number) {
  const memory = new Memory(new Table({ 'MEMORY.md': text }))
  return (await memory.overflow({ ...project, maxLines }))?.entries
}

test('past the cap, the oldest entries leave, in batches that a small model can sort', async () => {
  expect(await leaving(page(facts(200)), 200)).toBeUndefined()
  expect(await leaving(page(facts(201)), 200)).toEqual(facts(68))
  expect(await leaving(page(facts(5000)), 200)).toEqual(facts(80))
  expect(await leaving(page(facts(300).map((it) => it.padEnd(1000, '.'))), 200)).toHaveLength(12)
})

test('entries are whole, and titles and front matter stay', async () => {
  const entries = [
    'Wrapped\nprose.',
    'Never:\n\n- push to main\n- drop a table',
    '- parent\n  - child\n\n  more',
    '```sh\n# comment\n\n- flag\n```',
    '## Staging\n\n* port 5433\n\nAsk first.',
    'Underlined\n---\n1. first',
  ]
  const text = ['---\ntags:\n- a\n---\n# Memory', ...entries, '- newest'].join('\n\n')
  expect(await leaving(text, 1)).toEqual(entries)
})

test("list items leave before a person's prose, and a long section item by item", async () => {
  const text = page(['Be brief.', '', '## Facts', ...facts(30)])
  expect(await leaving(text, 30)).toEqual(facts(13))
})

test('the request numbers the entries, one to a line, and names the topics', () => {
  const entries = ['- one\n  two', `- ${'x'.repeat(9000)}`]
  const request = new Memory(new Table()).sortingRequest({ entries, topics: ['db', 'ci'] })
  expect(request).toContain(`\n1. one two\n2. ${'x'.repeat(300)}\n`)
  expect(request).toContain('db, ci')
})

test.each([
  '1: db\n2: db\n3: Code Style',
  'Sure!\n1. **db**\n2) db.md\n- 3 - code style.',
  '<think>1: wrong</think>1-2 -> db\r\nNote 3: code-style',
  '```json\n{"1": "db", "2": "db", "3": "code-style"}\n```',
  '{"db": [1, 2], "code-style": [3]}',
  '| 1, 2 | db |\n| 3 | code-style |\n0: none\n99: none',
])('understands the answer %j', async (answer) => {
  const table = new Table({ 'MEMORY.md': page(facts(4)) })
  expect(await new Memory(table).export(project, facts(3), answer)).toBe(3)
  expect(Object.fromEntries(table.rows)).toEqual({
    'MEMORY.md': '- fact 4\n',
    'db.md': '- fact 1\n- fact 2\n',
    'code-style.md': '- fact 3\n',
  })
})

test.each(['', 'I cannot help.', '1: MEMORY\n2: ../..', '1. the first note is about a fact'])(
  'files under a default topic after the answer %j',
  async (answer) => {
    const table = new Table({ 'MEMORY.md': page(facts(3)) })
    await new Memory(table).export(project, facts(2), answer)
    expect(Object.fromEntries(table.rows)).toEqual({
      'MEMORY.md': '- fact 3\n',
      'notes.md': page(facts(2)),
    })
  },
)

test("keeps each file's own form, and passes over a topic that is a link", async () => {
  const { memory, text, folder, user } = onDisk({
    'MEMORY.md': '\uFEFF- one\r\n\r\n- two\r\n\r\n- three',
    'db.md': '# Database',
  })
  symlinkSync(join(user, 'outside.md'), join(folder, 'linked.md'))
  await memory.export(project, ['- one', '- two'], '1: db\n2: linked')
  expect(['MEMORY.md', 'db.md', 'notes.md'].map(text)).toEqual([
    '\uFEFF- three',
    '# Database\n\n- one\n',
    '- two\n',
  ])
})

test('respects edits made while the model sorts and while the lines move', async () => {
  const table = new Table({ 'MEMORY.md': '- fact 1, corrected\n- fact 3\n- fact 4\n' })
  table.beforeWrite = (path) => {
    if (path !== 'MEMORY.md') return
    table.beforeWrite = () => {}
    table.rows.set(path, `${table.rows.get(path)}- late\n`)
  }
  expect(await new Memory(table).export(project, facts(3), '1: a\n2: b\n3: c')).toBe(1)
  expect(Object.fromEntries(table.rows)).toEqual({
    'MEMORY.md': '- fact 1, corrected\n- fact 4\n- late\n',
    'c.md': '- fact 3\n',
  })
})

test('two exports and a writer at once move each line once', async () => {
  const { memory, names, text } = onDisk({ 'MEMORY.md': page(facts(3)) })
  await Promise.all([
    memory.export(project, facts(2), '1-2: a'),
    memory.write({ ...project, content: 'fact 4' }),
    memory.export(project, facts(2), '1-2: b'),
  ])
  expect(names().map(text)).toEqual(['- fact 3\n- fact 4\n', '- fact 1\n- fact 2\n'])
})

/** Each `@` becomes a number of its own, so that every line that has one can be followed. */
const shapes = ['- @', '- @', '* @', '  - @', '\t@', '1. @', '@', '@:', '# @', '## @', '', '', ' ']
const markdown = fc.array(fc.constantFrom(...shapes, '```', '~~~', '---'), {
  maxLength: 50,
  size: 'max',
})
const answers = fc.array(fc.constantFrom('a', 'b', 'c', 'MEMORY', '?'), { maxLength: 12 })
const rounds = fc.array(fc.record({ answers, writesLeft: fc.nat(4), append: fc.boolean() }))

test('no line is lost, reworded or doubled, wherever a crash falls and whatever is answered', () =>
  fc.assert(
    fc.property(
      fc.record({ main: markdown, topic: markdown, end: fc.constantFrom('\n', '\r\n'), rounds }),
      fc.integer({ min: 1, max: 20 }),
      async (given, maxLines) => {
        let count = 0
        const fill = (lines: string[]) => lines.join(given.end).replace(/@/g, () => `n${count++}`)
        const table = new Table({ 'MEMORY.md': fill(given.main), 'a.md': fill(given.topic) })
        const numbered = () => [...table.rows.values()].join('\n').match(/^.*n\d.*$/gm) ?? []
        const expected: string[] = numbered()

        async function exportOnce(topics: string[], writesLeft: number) {
          const memory = new Memory(table)
          const overflow = await memory.overflow({ ...project, maxLines })
          if (!overflow) return false
          table.beforeWrite = () => {
            if (writesLeft-- === 0) throw new Error('crash')
          }
          const answer = topics.map((topic, at) => `${at + 1}: ${topic}`).join('\n')
          const outcome = await memory.export(project, overflow.entries, answer).catch(String)
          expect([overflow.entries.length, 'Error: crash']).toContain(outcome)
          table.beforeWrite = () => {}
          return true
        }

        for (const round of given.rounds) {
          await exportOnce(round.answers, round.writesLeft)
          expect(new Set(numbered())).toEqual(new Set(expected))
          if (!round.append) continue
          const content = fill(['- @'])
          expected.push(content)
          await new Memory(table).write({ ...project, content })
        }
        while (await exportOnce([], Infinity));
        expect(numbered().sort()).toEqual(expected.sort())
      },
    ),
    { seed: 1, numRuns: 200 },
  ))
