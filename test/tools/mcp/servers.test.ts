import { expect, test } from 'vitest'
import { RuleList } from '../../../src/policy/rule-list.ts'
import { PNG } from '../web/site.ts'
import { world } from './world.ts'

test('a paged list is whole and sorted, and a bad tool hides no other', async () => {
  const { list, scripted } = world()
  const pair = (key: string) => ({ properties: { pair: { [key]: [{ type: 'string' }] } } })
  const tools = [
    {
      name: 'old',
      inputSchema: { $schema: 'http://json-schema.org/draft-07/schema#', ...pair('items') },
    },
    { name: 'broken', inputSchema: { properties: { a: { $ref: '#/nowhere' } } } },
    {
      name: 'new',
      inputSchema: {
        $schema: 'https://json-schema.org/draft/2020-12/schema',
        ...pair('prefixItems'),
      },
    },
    { name: 'text', inputSchema: { type: 'string' } },
    null,
    { name: 'bare' },
  ]
  const listing = await list({ s: scripted({}, tools) })
  expect(listing.names).toEqual(['mcp__s__bare', 'mcp__s__new', 'mcp__s__old'])
  expect(listing.problems.map(({ name }) => name)).toEqual(['mcp__s__broken', 'mcp__s__text'])
  expect(listing.tool('bare').parameters).toEqual({ type: 'object', properties: {} })
})

test('odd and long names become safe, unique ones that rules match', async () => {
  const { list, scripted, box } = world()
  const own = ['a.b', 'a/b', 'a_b', '日本', '中国', `${'x'.repeat(80)}1`, `${'x'.repeat(80)}2`]
  const entry = scripted(
    {},
    own.map((name) => ({ name })),
  )
  const entries = { 'my db': entry, 'my.db': entry, my_db: entry, ['n'.repeat(60)]: entry }
  const { tools, names, problems, json } = await list(entries)

  expect(problems.map(({ name }) => name)).toEqual(['my db', 'my.db', 'n'.repeat(60)])
  expect(names.filter((name) => /^[\w-]{1,64}$/.test(name))).toHaveLength(own.length)
  const reached = await Promise.all(tools.map((tool) => box.text(tool, {})))
  expect(reached.map((text) => String(JSON.parse(text).name)).sort()).toEqual(own.toSorted())
  expect((await json('a_b')).name).toBe('a_b')
  expect(names.filter((name) => RuleList.of(['mcp__my_db'], 'grant').bare([name]))).toEqual(names)
})

test('only the servers that are asked for start, each with its own variables', async () => {
  const { list, scripted, started } = world({ env: { TOKEN: 'passed', OTHER: 'kept' } })
  const entries = {
    a: scripted({ KEY: '${TOKEN}' }),
    b: scripted(),
    c: scripted({ X: '${UNSET}' }),
  }
  const { problems, json, tool } = await list(entries, ['c', 'a', 'typo'])
  expect(problems).toEqual([
    { name: 'c', error: 'env.X needs the variable UNSET, which is not set' },
    { name: 'typo', error: 'mcpServers has no such entry' },
  ])
  expect(started()).toHaveLength(1)
  const { env } = await json('act')
  expect([env.KEY, env.OTHER]).toEqual(['passed', undefined])
  expect([tool('act'), tool('look')].map((it) => [it.replay, it.access?.({}, '')])).toEqual([
    ['once', { kind: 'plain', asks: true }],
    ['repeat', { kind: 'plain', asks: false }],
  ])
})

test('a changed list is read again, and unchanged tools stay the same objects', async () => {
  const { list, scripted } = world()
  const entries = { s: scripted() }
  const before = await list(entries)
  await before.run('act', { list: [{ name: 'fresh' }, { name: 'act' }] })
  const after = await list(structuredClone(entries))
  expect(after.names).toEqual(['mcp__s__act', 'mcp__s__fresh'])
  expect(after.tool('act')).toBe(before.tool('act'))
})

test('every kind of content becomes output', async () => {
  const { list, scripted } = world()
  const { run } = await list({ s: scripted() })
  const data = PNG.toString('base64')
  const content = [
    { type: 'text', text: '{ "a": 1 }' },
    { type: 'image', mimeType: 'image/jpeg', data },
    { type: 'audio', mimeType: 'audio/wav', data: 'AAAA' },
    { type: 'resource', resource: { uri: 'x:1', text: 'inside' } },
    { type: 'resource_link', uri: 'x:2', name: 'two' },
  ]
  const output = await run('act', {
    result: { content, structuredContent: { a: 1 }, isError: true },
  })
  expect(output).toMatchObject({ failed: true, images: [{ contentType: 'image/png', data }] })
  expect(output.text.split('\n')).toEqual([
    '{ "a": 1 }',
    '[Image: image/jpeg, 16 bytes]',
    expect.stringContaining('[Left out: audio/wav, 3 bytes.'),
    '[Resource x:1]',
    'inside',
    '[Resource x:2 | two]',
  ])
  // The code that the SDK uses for a closed connection.
  expect(await run('act', { error: { code: -32_000, message: 'no such row' } })).toEqual({
    text: expect.stringContaining('no such row'),
    failed: true,
  })
})

test('a call that times out or is cancelled is called off, and is not sent again', async () => {
  const { list, scripted } = world()
  const { run, json } = await list({ s: { ...scripted(), timeoutSeconds: 0.5 } })
  const stop = new AbortController()
  const cancelled = run('act', { hold: true }, { signal: stop.signal }).catch((it: unknown) => it)
  const late = Promise.all([run('act', { hold: true }), run('look', { hold: true })])
  await json('look')
  stop.abort('cancelled')

  expect(await cancelled).toBe('cancelled')
  expect((await late).map((it) => [it.failed, it.unknown])).toEqual([
    [true, true],
    [true, undefined],
  ])
  expect(await json('look')).toMatchObject({ calls: 5, cancelled: 3 })
})

test('a server that dies leaves its call unknown, and is reopened once for all', async () => {
  const { list, scripted, started } = world()
  const entries = { s: scripted() }
  const { run, json, tools } = await list(entries)
  expect(await run('act', { die: true })).toMatchObject({ failed: true, unknown: true })
  const next = await Promise.all([json('act'), json('act')])
  expect(next.map(({ calls }) => calls)).toEqual([1, 2])
  expect(started()).toHaveLength(2)
  expect((await list(entries)).tools[0]).toBe(tools[0])
})

test('a server that fails at start says why, and is retried in the background', async () => {
  const { list, scripted, box, started, log } = world()
  const entries = {
    late: scripted({ NEEDS: box.path('db') }),
    none: { command: 'no-such-program' },
  }
  expect((await list(entries)).problems).toEqual([
    { name: 'late', error: expect.stringMatching(/the database is not there\n\[exit code 3\]/) },
    { name: 'none', error: expect.stringMatching(/no-such-program.*not found/) },
  ])
  box.write('db', '')
  await expect.poll(started, { timeout: 30_000 }).toHaveLength(1)
  await expect.poll(async () => (await list(entries)).names, { timeout: 30_000 }).toHaveLength(2)
  expect(log).toHaveLength(2)
})

test('a server that never answers holds runs up once', async () => {
  const { list, scripted, servers, living } = world({ waitSeconds: 0.2 })
  const entries = { mute: scripted({ MUTE: '1' }) }
  const problems = [{ name: 'mute', error: 'it has not listed its tools within 0.2 s' }]
  expect(await list(entries)).toMatchObject({ problems })
  const nextTurn = new Promise((resolve) => setImmediate(resolve, 'waited'))
  expect(await Promise.race([list(entries), nextTurn])).toMatchObject({ problems })
  await servers.close()
  expect(living()).toEqual([])
})

test('a changed entry restarts its server, and a removed one ends it', async () => {
  const { list, scripted, living } = world()
  const old = await list({ s: scripted({ V: '1' }) })
  await list({ s: scripted({ V: '2' }) })
  expect((await old.json('act')).env.V).toBe('2')
  expect(living()).toHaveLength(1)

  await list({})
  await expect.poll(living, { timeout: 30_000 }).toEqual([])
  expect(await old.run('act')).toEqual({ text: expect.stringContaining('stopped'), failed: true })
})
