import { readdirSync } from 'node:fs'
import { join } from 'node:path'
import { describe, expect, test } from 'vitest'
import { MemoryFolder } from '../../../src/context/memory/files.ts'
import { Memory } from '../../../src/context/memory/memory.ts'
import { facts, onDisk, own, page, project, Table } from './fixtures.ts'

describe('write', () => {
  test.each([
    ['nothing', '', '- new\n'],
    ['a byte order mark alone', '\uFEFF', '\uFEFF- new\n'],
    ['CRLF', '\uFEFF- old\r\n', '\uFEFF- old\r\n- new\r\n'],
    ['no final newline', '- old', '- old\n- new\n'],
    ['a heading', '# Notes\n', '# Notes\n\n- new\n'],
    ['prose', 'Be brief.', 'Be brief.\n\n- new\n'],
    ['a nested item', '- old\n  - new\n', '- old\n  - new\n- new\n'],
    ['a longer entry', '- new\n  but not here\n', '- new\n  but not here\n- new\n'],
    ['code', '```\n- new\n```\n', '```\n- new\n```\n\n- new\n'],
    ['an open fence', '~~~~\ncode\n', '~~~~\ncode\n~~~~\n\n- new\n'],
  ])('appends once after %s', async (_, before, after) => {
    const { memory, text } = onDisk({ 'MEMORY.md': before })
    expect((await memory.write({ ...project, content: 'new' })).added).toBe(true)
    expect((await memory.write({ ...project, content: 'new' })).added).toBe(false)
    expect(text('MEMORY.md')).toBe(after)
  })

  test.each([
    ['* one\r\n* two\r\n  - inner\n* one', '- one\n- two\n  - inner\n'],
    ['# Title\n\n```\ncode', '- # Title\n\n  ```\n  code\n'],
    ['half \uD83D', '- half \uFFFD\n'],
  ])('stores %j as list items', async (content, stored) => {
    const { memory, text } = onDisk()
    await memory.write({ ...project, content })
    await memory.write({ ...project, content })
    expect(text('MEMORY.md')).toBe(stored)
  })

  test('refuses empty and huge content, and text that it would corrupt', async () => {
    const { memory, names } = onDisk({ 'MEMORY.md': Uint8Array.of(0x63, 0xe9) })
    const write = (content: string) => memory.write({ ...project, content })
    await expect(write(' \n')).rejects.toThrow('empty')
    await expect(write('x'.repeat(20_000))).rejects.toThrow('over 16000')
    await expect(write('fine')).rejects.toThrow('UTF-8')
    expect(names()).toEqual(['MEMORY.md'])
  })

  test('does not add again what an export has moved since', async () => {
    const { memory, names } = onDisk({ 'db.md': '- port 5432  \r\n' })
    const saved = await memory.write({ ...project, content: 'port 5432' })
    expect(saved).toEqual({ topic: 'db', added: false })
    expect(names()).toEqual(['db.md'])
  })

  test('twenty writers lose nothing, even with no queue in common', async () => {
    const box = onDisk()
    const memories = [box.memory, new Memory(new MemoryFolder(box.project))]
    const lines = facts(20)
    await Promise.all(
      lines.map(async (content, at) => memories[at % 2]?.write({ ...own, content })),
    )
    expect(box.text('agents/coder/MEMORY.md').trim().split('\n').sort()).toEqual(lines.sort())
  })

  test('keeps an edit made between its read and its write', async () => {
    const table = new Table({ 'MEMORY.md': '- old\n' })
    table.beforeWrite = () => table.rows.set('MEMORY.md', '- edited\n')
    await new Memory(table).write({ ...project, content: 'new' })
    expect(table.rows.get('MEMORY.md')).toBe('- edited\n- new\n')
  })
})

describe('names', () => {
  test.each([
    ['Build Notes', 'build-notes.md'],
    ['db.md', 'db.md'],
    ['../x', 'x.md'],
    ['/etc/x', 'etc-x.md'],
    ['agents/other/MEMORY', 'agents-other-memory.md'],
    ['memory.MD', 'MEMORY.md'],
    ['', 'MEMORY.md'],
    ['C++', 'c++.md'],
    ['Cafe\u0301 数据', 'café-数据.md'],
  ])('the topic %j is the file %s', async (topic, file) => {
    const { memory, names } = onDisk()
    await memory.write({ ...project, topic, content: 'new' })
    expect(names()).toEqual([file])
    expect(await memory.read({ ...project, topic })).toBe('- new\n')
  })

  test.each(['..', '🙂', 'x'.repeat(61)])('the topic %j is refused', async (topic) => {
    const writing = onDisk().memory.write({ ...project, topic, content: 'new' })
    await expect(writing).rejects.toThrow('A topic is a name')
  })

  test('a topic finds the file that a person named', async () => {
    const { memory, text } = onDisk({ 'Build Notes.md': '- old\n' })
    await memory.write({ ...project, topic: 'build_notes', content: 'new' })
    expect(text('Build Notes.md')).toBe('- old\n- new\n')
  })

  test('every agent name gets a folder of its own', async () => {
    const { memory, folder, names } = onDisk()
    const agents = ['..', '.', '../..', 'a/b', 'a%2fb', 'a\\b']
    for (const agent of agents) await memory.write({ agent, scope: 'agent', content: 'new' })
    expect(names()).toEqual(['agents'])
    expect(readdirSync(join(folder, 'agents'))).toHaveLength(agents.length)
  })
})

describe('forPrompt', () => {
  test('gives both main files and lists the topics', async () => {
    const { memory } = onDisk({
      'MEMORY.md': '\uFEFF- ours\r\n',
      'b.md': '',
      'a.md': '',
      '.hidden.md': '',
      'a.md~': '',
      'agents/coder/MEMORY.md': '- mine\n',
      'agents/coder/c.md': '',
      'agents/other/d.md': '',
    })
    expect(await memory.forPrompt('coder')).toEqual({
      project: '- ours',
      agent: '- mine',
      topics: [
        { scope: 'global', topic: 'a' },
        { scope: 'global', topic: 'b' },
        { scope: 'agent', topic: 'c' },
      ],
    })
    expect(await onDisk().memory.forPrompt('coder')).toStrictEqual({ topics: [] })
  })

  test('cuts a long file in the middle, and says where to read on', async () => {
    const { memory } = onDisk({ 'MEMORY.md': page(facts(100)) })
    const { project: text } = await memory.forPrompt('coder', 60)
    expect(text).toMatch(
      /^- fact 1\n- fact 2\n\[.* offset 18 .*\]\n- fact 97\n- fact 98\n- fact 99\n- fact 100$/,
    )
    expect(await memory.read({ ...project, offset: 18 })).toMatch(/^- fact 3\n/)
  })

  test('says why a file is not loaded, and goes on', async () => {
    const { memory } = onDisk({ 'MEMORY.md': Uint8Array.of(0xff), 'agents/coder/MEMORY.md': 'ok' })
    const loaded = await memory.forPrompt('coder')
    expect(loaded.project).toMatch(/^\[Not loaded: memory\/MEMORY.md .*UTF-8/)
    expect(loaded.agent).toBe('ok')
  })
})

test('read pages through all of a long topic', async () => {
  const whole = page([...facts(3000), `-${'🙂'.repeat(20_000)}`])
  const memory = new Memory(new Table({ 'big.md': whole }))
  let seen = ''
  for (let offset = 0; !Number.isNaN(offset);) {
    const part = await memory.read({ agent: 'coder', topic: 'big', offset })
    const [text = '', next] = part.split(/\n\[.* offset (\d+)\.\]$/)
    expect(text.length).toBeLessThanOrEqual(16_000)
    seen += Buffer.from(text).toString()
    offset = Number(next)
  }
  expect(seen).toBe(whole)
})

describe('search', () => {
  async function found(lines: string[], query: string) {
    const memory = new Memory(new Table({ 'MEMORY.md': page(lines) }))
    const { hits } = await memory.search({ agent: 'coder', query })
    return hits.map((hit) => hit.text)
  }

  test('ranks by how many words match and how rare they are', async () => {
    const lines = ['- Postgres listens\n  on port 5433', '- postgres 16', '- port 80', '- port 22']
    expect(await found([...lines, '- the report'], 'What is the port of postgres?')).toEqual([
      lines[0],
      '- postgres 16',
      '- port 22',
      '- port 80',
    ])
  })

  test('puts the exact phrase first', async () => {
    expect(await found(['- dry run', '- run dry'], 'Dry run')).toEqual(['- dry run', '- run dry'])
  })

  test.each([
    ['deploys', '- Deployment is manual'],
    ['libraries', '- a library'],
    ['url', '- set DATABASE_URL'],
    ['ÉCOLE', '- une e\u0301cole'],
    ['база', '- База данных'],
    ['数据库的端口', '- 端口是5432'],
    ['c++ (.*', '- built with C++'],
  ])('%j finds %j', async (query, line) => {
    expect(await found(['- cat', line], query)).toEqual([line])
  })

  test('shows a few hits, and the matching part of a long one', async () => {
    const long = `- ${'pad '.repeat(5000)}needle fact ${'pad '.repeat(5000)}`
    const hits = await found([long, ...facts(3000)], 'fact needle')
    expect(hits).toHaveLength(15)
    expect(hits[0]).toMatch(/^….{1,300}needle.{1,600}…$/)
    expect(hits[1]).toBe('- fact 3000')
  })
})
