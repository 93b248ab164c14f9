import { Ajv } from 'ajv'
import { expect, test } from 'vitest'
import { memoryTools } from '../../src/tools/memory.ts'
import type { Call } from '../../src/tools/tool.ts'
import { onDisk } from '../context/memory/fixtures.ts'

function setUp() {
  const tools = memoryTools(onDisk().memory)
  function named(name: string) {
    const tool = tools.find((it) => it.name === name)
    if (!tool) throw new Error(`No tool ${name}`)
    return tool
  }
  const valid = (name: string, args: object) => new Ajv().validate(named(name).parameters, args)
  function run(agent: string, name: string, args: object) {
    expect(valid(name, args)).toBe(true)
    return named(name).run(args, { agent } as Call)
  }
  return { named, valid, run }
}

test('a repeated write has one effect', async () => {
  const { run } = setUp()
  const args = { content: 'Use pnpm' }
  expect(await run('coder', 'memory_write', args)).toBe('Saved in agent memory.')
  expect(await run('coder', 'memory_write', args)).toBe('Already saved in agent memory.')
  expect(await run('coder', 'memory_read', {})).toBe('- Use pnpm\n')
})

test("an agent sees its own notes and the project's, and no other agent's", async () => {
  const { run } = setUp()
  await run('coder', 'memory_write', { content: 'port 1', topic: 'mine' })
  await run('coder', 'memory_write', { content: 'port 2', topic: 'DB', scope: 'global' })
  expect(await run('coder', 'memory_search', { query: 'ports' })).toBe(
    '[agent memory, topic "mine"]\n- port 1\n\n[global memory, topic "db"]\n- port 2',
  )
  expect(await run('other', 'memory_search', { query: '1' })).toMatch(/^No note/)
  expect(await run('other', 'memory_read', { topic: 'db' })).toBe('- port 2\n')
  expect(await run('other', 'memory_read', { topic: '../coder/mine' })).toBe(
    'Nothing is saved there. Topics: db',
  )
})

test('only a global write asks', () => {
  const write = setUp().named('memory_write')
  expect(write.access?.({ content: 'x', scope: 'global' }, '/')).toEqual({
    kind: 'plain',
    asks: true,
  })
  expect(write.access?.({ content: 'x' }, '/')).toEqual({ kind: 'plain', asks: false })
})

test('the arguments cannot name another agent or scope', () => {
  const { valid } = setUp()
  expect(valid('memory_read', { agent: 'other' })).toBe(false)
  expect(valid('memory_write', { content: 'x', scope: 'project' })).toBe(false)
})
