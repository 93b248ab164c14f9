import { rmSync, statSync, utimesSync } from 'node:fs'
import { join } from 'node:path'
import { expect, onTestFinished, test, vi } from 'vitest'
import { Catalog } from '../../src/definitions/catalog.ts'
import { failure, sandbox } from './sandbox.ts'

test('with no files, every key has its default', () => {
  expect(sandbox().catalog.settings()).toEqual({
    server: { host: '127.0.0.1', port: 5050, allowedHosts: [], allowedOrigins: [] },
    models: {},
    retry: { maxAttempts: 6, initialDelayMs: 1000, maxDelayMs: 60_000, onExhausted: 'wait' },
    context: { compactAt: 0.85, masking: true, keepIterations: 10, maxToolResultChars: 30_000 },
    concurrency: 64,
    dailyBudget: {},
    permissions: { deny: [], ask: [], allow: [] },
    hooks: { PreToolUse: [], PostToolUse: [] },
    mcpServers: {},
    webSearch: {},
    retention: { sessionDays: 90, taskDays: 30, tickDays: 7 },
    storage: {},
    ably: { enabled: false, requestTimeout: 120_000, maxRequestAge: 60_000, options: {} },
    hub: {},
    cluster: {
      name: 'khabot',
      workspace: 'local',
      temporal: { address: '127.0.0.1:7233', namespace: 'default' },
    },
  })
})

test('layers merge by key, and rules and hooks add up', () => {
  const hook = (command: string) => ({ PreToolUse: [{ hooks: [{ command }] }] })
  const { project } = sandbox({
    '~/settings.json': {
      server: { host: 'home', port: 1, allowedHosts: ['a'] },
      permissions: { deny: ['bash(rm *)'] },
      hooks: hook('one'),
      concurrency: 1,
    },
    'settings.json': { server: { allowedHosts: ['b'] }, hooks: hook('two'), concurrency: 2 },
    'settings.local.json': { permissions: { deny: ['grep'] }, concurrency: 3 },
  })
  const settings = new Catalog(project, { server: { port: 0, host: undefined } }).settings()
  expect(settings).toMatchObject({
    server: { host: 'home', port: 0, allowedHosts: ['b'] },
    permissions: { deny: ['bash(rm *)', 'grep'] },
    concurrency: 3,
  })
  expect(settings.hooks.PreToolUse).toEqual(
    ['one', 'two'].map((command) => ({
      matcher: '',
      hooks: [{ type: 'command', command, timeout: 60 }],
    })),
  )
})

test('variables expand once, and not in hook commands', () => {
  const { catalog, root } = sandbox(
    {
      'settings.json': {
        server: { allowedHosts: ['${A}', '${EMPTY:-b}', '${UNSET:-}c', '$${A}'], secret: 'file' },
        hooks: { PostToolUse: [{ hooks: [{ command: 'echo ${A} ${UNSET}' }] }] },
        storage: { path: '${UNSET:-state}/data.db' },
      },
    },
    { A: '${B}$&', EMPTY: '', KHABOT_SECRET: 'from the environment' },
  )
  const { server, hooks, storage } = catalog.settings()
  expect(server.allowedHosts).toEqual(['${B}$&', 'b', 'c', '${A}'])
  expect(server.secret).toBe('from the environment')
  expect(hooks.PostToolUse[0]?.hooks[0]?.command).toBe('echo ${A} ${UNSET}')
  expect(storage.path).toBe(join(root, 'state/data.db'))
})

test.for(['\uFEFF{\r\n// why\r\n"concurrency": 64, /* so */\r\n}\r\n', '', ' \n', '// nothing'])(
  '%j loads',
  (text) => {
    expect(sandbox({ 'settings.json': text }).catalog.settings().concurrency).toBe(64)
  },
)

test.for<[string, string | object, string]>([
  ['a typo', { server: { prot: 1 } }, ': unknown key "prot" in server (did you mean "port"?)'],
  ['a type', { retry: { maxAttempts: '3' } }, ': retry.maxAttempts must be an integer'],
  ['a missing comma', '{\n  "server": {}\n  "retry": {}\n}', ':3:3: expected a comma'],
  ['a repeated key', '{"retry": {},\n"retry": {}}', ':2:1: the key "retry" appears twice'],
  ['a list', '[]', ': must hold one JSON object'],
  ['null', 'null', ': must hold one JSON object'],
  ['a rule', { permissions: { deny: ['grep', 'bash(rm'] } }, ': permissions.deny[1]: '],
  [
    'a matcher',
    { hooks: { PreToolUse: [{ matcher: '(', hooks: [] }] } },
    ': hooks.PreToolUse[0].matcher: ',
  ],
  [
    'a hook for a tool of Claude Code',
    { hooks: { PreToolUse: [{ matcher: 'grep|Bash', hooks: [{ command: 'guard' }] }] } },
    ": hooks.PreToolUse[0].matcher: Bash is Claude Code's name; write bash",
  ],
  ['a variable', { server: { secret: '${NOPE}' } }, ': server.secret needs the variable NOPE'],
  ['__proto__', '{"__proto__": {"concurrency": 1}}', ': unknown key "__proto__"'],
  ['deep nesting', '['.repeat(500_000), ':1:129: nested more than 128'],
  ['a huge file', ' '.repeat(1024 * 1024 + 1), ': is over the limit of 1 MB'],
  ['UTF-16', Buffer.from('\uFEFF{}', 'utf16le'), ': is not UTF-8'],
])('%s is reported with its place', ([, content, problem]) => {
  const { catalog, project } = sandbox({ 'settings.json': content })
  expect(failure(() => catalog.settings())).toContain(
    `invalid_definition: ${join(project.folder, 'settings.json')}${problem}`,
  )
})

test('__proto__ is a key like any other where keys are free', () => {
  const models =
    '{"models": {"__proto__": {"model": "x"}, "main": {"body": {"__proto__": {"a": 1}}}}}'
  const { catalog } = sandbox(
    { '~/settings.json': models, 'settings.json': models },
    { OPENAI_BASE_URL: 'http://localhost/v1' },
  )
  expect(JSON.stringify(catalog.model('__proto__').body)).toBe('{"__proto__":{"a":1}}')
  expect('a' in {} || 'model' in {}).toBe(false)
})

test('every edit is seen at once, and nothing else makes a new object', () => {
  const { catalog, write, project } = sandbox()
  for (let concurrency = 100; concurrency < 300; concurrency++) {
    write({ 'settings.json': { concurrency } })
    expect(catalog.settings().concurrency).toBe(concurrency)
  }
  const before = catalog.settings()
  write({ 'settings.json': { concurrency: 299 } })
  expect(catalog.settings()).toBe(before)

  write({ 'settings.json': '{' })
  expect(failure(() => catalog.settings())).toContain('expected a closing }')
  rmSync(join(project.folder, 'settings.json'))
  expect(catalog.settings().concurrency).toBe(64)
})

test('an old file replaced by one of the same size and time is seen', () => {
  const { catalog, write, project } = sandbox({ 'settings.json': { concurrency: 1 } })
  const file = join(project.folder, 'settings.json')
  utimesSync(file, 1000, 1000)
  vi.setSystemTime(Date.now() + 60_000)
  onTestFinished(() => void vi.useRealTimers())
  expect(catalog.settings()).toBe(catalog.settings())

  const { ctimeMs } = statSync(file)
  write({ 'settings.json': { concurrency: 2 } })
  do utimesSync(file, 1000, 1000)
  while (statSync(file).ctimeMs === ctimeMs)
  expect(catalog.settings().concurrency).toBe(2)
})
