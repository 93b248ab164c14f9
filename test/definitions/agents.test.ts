import { symlinkSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { modeOf, permits } from '../../src/definitions/agent.ts'
import { failure, type Files, sandbox } from './sandbox.ts'

function agent(folder: string, file: string | object): Files {
  return { [`${folder}/AGENT.md`]: 'Help.', [`${folder}/agent.json`]: file }
}

function tool(folder: string, file: object = {}): Files {
  const manifest = { description: folder, parameters: {}, ...file }
  return { [`${folder}/tool.json`]: manifest, [`${folder}/index.js`]: 'throw new Error("ran")' }
}

test('an empty agent.json is a mistake, and not an agent without restrictions', () => {
  const { catalog } = sandbox({ 'agents/a/AGENT.md': '', 'agents/a/agent.json': ' \n' })
  expect(failure(() => catalog.agent('a'))).toMatch(/agent\.json: is empty/)
})

test("a provider's variables and a webhook's headers and address are credentials", () => {
  const alerts = [
    { type: 'webhook', url: 'http://localhost/', headers: { authorization: 'Bearer of-the-hook' } },
    { type: 'webhook', url: '${PAGER}' },
    { type: 'webhook', url: '${SITE}/alerts' },
  ]
  const definition = {
    provider: { command: 'x', env: { API_KEY: '${THEIRS}' } },
    modes: { daemon: { alerts } },
  }
  const { catalog } = sandbox(
    { 'agents/a/AGENT.md': '', 'agents/a/agent.json': definition },
    { THEIRS: 'of-the-provider', PAGER: 'http://localhost/T1/k3y', SITE: 'http://localhost:3000' },
  )
  catalog.agents()
  expect(catalog.credentials()).toEqual(
    expect.arrayContaining(['of-the-hook', 'of-the-provider', 'http://localhost/T1/k3y']),
  )
  expect(catalog.credentials()).not.toContain('http://localhost:3000')
})

test('an AGENT.md alone makes an agent, as plain JSON', () => {
  const { catalog, project } = sandbox({
    'agents/a$&b/AGENT.md': '\uFEFFRead $AGENT_FOLDER/notes.\r\nNot $AGENT_FOLDERS.\r\n',
    'agents/a$&b/SOUL.md': 'Dry.',
    'AGENT.md': 'See ${AGENT_FOLDER}.',
  })
  const folder = join(project.folder, 'agents/a$&b')
  const mode = {
    tools: [],
    disallowedTools: [],
    allowedAgents: [],
    disallowedAgents: [],
    skills: [],
    disallowedSkills: [],
    autoLoadSkills: [],
    mcpServers: [],
    permissions: { deny: [], ask: [], allow: [] },
    maxIterations: 200,
    budget: {},
  }
  expect(catalog.agent('a$&b')).toStrictEqual({
    name: 'a$&b',
    description: '',
    folder,
    source: 'project',
    skillDiscovery: true,
    memory: { enabled: true, maxLines: 200, extractBeforeCompaction: true },
    instructions: `Read ${folder}/notes.\nNot $AGENT_FOLDERS.`,
    soul: 'Dry.',
    sharedInstructions: `See ${folder}.`,
    modes: { chat: mode, task: mode, subagent: mode },
  })
})

test.for<[object, Record<string, number>]>([
  [{ chat: { maxIterations: 5 } }, { chat: 5, subagent: 5 }],
  [
    { chat: { maxIterations: 5 }, subagent: {} },
    { chat: 5, subagent: 200 },
  ],
  [{ chat: {}, subagent: { enabled: false } }, { chat: 200 }],
  [{ chat: { enabled: false }, task: {} }, { task: 200 }],
])('modes %j', ([modes, offered]) => {
  const loaded = sandbox(agent('agents/a', { modes })).catalog.agent('a')
  const limits = Object.entries(loaded.modes).map(([name, mode]) => [name, mode.maxIterations])
  expect(Object.fromEntries(limits)).toEqual(offered)
})

test('a mode that is not offered is refused', () => {
  const loaded = sandbox(agent('agents/a', { modes: { task: {} } })).catalog.agent('a')
  expect(modeOf(loaded, 'task').maxIterations).toBe(200)
  expect(failure(() => modeOf(loaded, 'chat'))).toMatch(/^mode_disabled: .*it offers task/)
})

test('list pairs', () => {
  expect([permits([], [], 'a'), permits(['a'], [], 'a'), permits([], ['b'], 'a')]).not.toContain(
    false,
  )
  expect([permits(['b'], [], 'a'), permits([], ['a'], 'a'), permits([], ['*'], 'a')]).not.toContain(
    true,
  )
})

test('the project comes before home, and a broken agent hides no other', () => {
  const { catalog, project } = sandbox({
    ...agent('agents/broken', '{'),
    ...agent('agents/both', {}),
    ...agent('~/agents/both', {}),
    ...agent('~/agents/broken', {}),
    ...agent('~/agents/mine', {}),
    ...agent('elsewhere', {}),
    'agents/README.md': 'Not an agent.',
  })
  symlinkSync('../elsewhere', join(project.folder, 'agents/linked'))
  expect(
    catalog.agents().map((it) => [it.name, 'agent' in it ? it.agent.source : 'error']),
  ).toEqual([
    ['both', 'project'],
    ['broken', 'error'],
    ['linked', 'project'],
    ['mine', 'home'],
    ['explore', 'built-in'],
  ])
  expect(modeOf(catalog.agent('explore'), 'subagent').tools).not.toContain('bash')
})

test('an agent goes by the name that it declares, unless that is taken', () => {
  const { catalog } = sandbox({
    ...agent('agents/a-copy', { name: 'coder' }),
    ...agent('agents/coder', {}),
    ...agent('agents/folder', { name: 'writer' }),
  })
  expect(catalog.agent('writer').folder).toMatch(/folder$/)
  expect(catalog.agent('coder').folder).toMatch(/coder$/)
  expect(failure(() => catalog.agent('a-copy'))).toContain('the name "coder" is taken')
  expect(failure(() => catalog.agent('folder'))).toMatch(/^agent_not_found/)
})

test('an unknown name gets a suggestion, and is never a path', () => {
  const { catalog } = sandbox({ ...agent('agents/coder', {}), ...agent('outside', {}) })
  expect(failure(() => catalog.agent('codr'))).toContain('Did you mean "coder"?')
  for (const name of ['../outside', 'coder/', '', '.', '..', '\0', '__proto__']) {
    expect(failure(() => catalog.agent(name))).toMatch(/^agent_not_found/)
  }
})

test.for<[Files, string]>([
  [
    agent('agents/a', { modes: { taks: {} } }),
    'unknown key "taks" in modes (did you mean "task"?)',
  ],
  [agent('agents/a', { modes: { task: { tools: ['a'], disallowedTools: ['b'] } } }), 'has both'],
  [
    agent('agents/a', { modes: { chat: { permissions: { allow: ['bash('] } } } }),
    'agent.json: modes.chat.permissions.allow[0]: ',
  ],
  [agent('agents/a', { modes: { task: { disallowedTools: ['Bash'] } } }), 'did you mean "bash"?'],
  [agent('agents/a', { modes: { task: { tools: ['bash(ls)'] } } }), 'must be one tool name'],
  [{ 'agents/a/AGENTS.md': 'Help.' }, 'AGENT.md: is missing (found "AGENTS.md" instead)'],
  [{ 'agents/a/AGENT.md': '', 'agents/a/agent.jsonc': {} }, '(found "agent.jsonc" instead)'],
])('the mistake in %j is reported', ([files, problem]) => {
  expect(failure(() => sandbox(files).catalog.agent('a'))).toContain(problem)
})

test('edits and new agents are seen, and leave other agents as they were', () => {
  const { catalog, write } = sandbox({ ...agent('agents/a', {}), ...agent('agents/b', {}) })
  const [a, list] = [catalog.agent('a'), catalog.agents()]
  expect(catalog.agents()).toBe(list)
  write({ 'agents/b/AGENT.md': 'Stop.' })
  expect(catalog.agent('a')).toBe(a)
  expect(catalog.agent('b').instructions).toBe('Stop.')
  write(agent('agents/explore', {}))
  expect(catalog.agent('explore').source).toBe('project')
})

test('a file that an agent did not have is seen when it comes, also through a waiting link', () => {
  const { catalog, project, write } = sandbox({ 'agents/a/AGENT.md': 'Work.' })
  symlinkSync(join(project.folder, 'soul'), join(project.folder, 'agents/a/SOUL.md'))
  expect(catalog.agent('a')).toBe(catalog.agent('a'))
  write({ soul: 'Kind.' })
  expect(catalog.agent('a').soul).toBe('Kind.')
  expect(catalog.agent('a')).toBe(catalog.agent('a'))
  write({ 'agents/a/agent.json': { description: 'New.' } })
  expect(catalog.agent('a').description).toBe('New.')
})

test('custom tools resolve agent, project, home', () => {
  const { catalog, project } = sandbox({
    ...tool('agents/a/tools/one'),
    ...tool('tools/one'),
    ...tool('tools/renamed', { name: 'two', replay: 'repeat' }),
    ...tool('~/tools/two'),
    ...tool('~/tools/three'),
  })
  const folder = join(project.folder, 'agents/a')
  const found = catalog.customTools(folder)
  expect(found.problems).toEqual([])
  expect(found.tools.map((it) => it.description)).toEqual([
    'agents/a/tools/one',
    'tools/renamed',
    '~/tools/three',
  ])
  expect(found.tools[0]).toEqual({
    name: 'one',
    description: 'agents/a/tools/one',
    parameters: { type: 'object' },
    replay: 'once',
    timeoutSeconds: 300,
    alwaysLoad: false,
    entry: join(folder, 'tools/one/index.js'),
  })
  expect(catalog.customTools(folder)).toBe(found)
})

test.for<[Files, string]>([
  [tool('tools/bad', { replay: 'repat' }), 'did you mean "repeat"?'],
  [tool('tools/bad', { parameters: { type: 'string' } }), 'parameters.type must be "object"'],
  [tool('tools/bad', { parameters: { required: 1 } }), 'parameters is not a valid JSON Schema'],
  [{ 'tools/bad/index.js': '' }, 'tool.json: is missing'],
  [{ 'tools/bad/tool.json': { description: 'x', parameters: {} } }, 'index.js: is missing'],
])('the broken tool %j is reported, and no other takes its name', ([files, problem]) => {
  const { catalog } = sandbox({ ...files, ...tool('~/tools/bad'), ...tool('tools/good') })
  expect(catalog.customTools(catalog.agent('explore').folder)).toMatchObject({
    tools: [{ name: 'good' }],
    problems: [{ name: 'bad', error: expect.stringContaining(problem) }],
  })
})

test("a folder's name must suit a provider too", () => {
  const { catalog } = sandbox(tool('tools/my tool'))
  expect(catalog.customTools('/nowhere').problems[0]?.error).toContain('name must be up to 64')
})
