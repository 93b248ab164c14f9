import { mkdirSync, readdirSync, readFileSync, symlinkSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { modeOf } from '../../src/definitions/agent.ts'
import { Catalog } from '../../src/definitions/catalog.ts'
import { initProject } from '../../src/definitions/init.ts'
import { findProject } from '../../src/definitions/project.ts'
import { survey } from '../../src/definitions/survey.ts'
import { isTrusted, trust } from '../../src/definitions/trust.ts'
import { failure, sandbox } from './sandbox.ts'

const untrusted = { KHABOT_TRUST: undefined }

test('a project is found from below and through links, as one instance', () => {
  const { user, root, env, project } = sandbox({ 'settings.json': {} })
  mkdirSync(join(root, 'src/deep'), { recursive: true })
  symlinkSync(root, join(user, 'link'))
  expect(findProject({ cwd: join(user, 'link/src/deep'), env })).toEqual(project)
  expect(project.instance).toMatch(/\.khabot\/instances\/app-[0-9a-f]{16}$/)
  expect(findProject({ cwd: root, env, project: 'src' }).root).toBe(join(root, 'src'))
  expect(failure(() => findProject({ cwd: root, env, project: 'nope' }))).toMatch(
    /^project_not_found/,
  )
})

test("the home folder is never a project's", () => {
  const { user, root, env } = sandbox(
    { '~/settings.json': { permissions: { deny: ['bash'] } }, '~/AGENT.md': 'Not shared.' },
    untrusted,
  )
  const moved = { ...env, KHABOT_HOME: join(user, 'other') }
  expect(findProject({ cwd: root, env }).root).not.toBe(user)
  expect(findProject({ cwd: root, env: moved }).root).not.toBe(user)

  const atHome = findProject({ cwd: user, env, project: '.' })
  expect(new Catalog(atHome).settings().permissions.deny).toEqual(['bash'])
  expect(new Catalog(atHome).agent('explore')).not.toHaveProperty('sharedInstructions')
  expect(failure(() => initProject(atHome))).toContain('is the home folder')
})

test('a folder that appears later is not read until it is trusted', () => {
  const { catalog, write, project } = sandbox({}, untrusted)
  const reads = [
    () => catalog.settings(),
    () => catalog.agents(),
    () => catalog.agent('explore'),
    () => catalog.customTools(project.root),
  ]
  for (const read of reads) read()

  write({ 'settings.json': { server: { secret: 'theirs' } } })
  for (const read of [...reads, () => catalog.model()]) {
    expect(failure(read)).toMatch(/^project_not_trusted: .*`khabot trust`.*KHABOT_TRUST=1/)
  }
  expect(catalog.credentials()).toEqual([])

  trust(project)
  expect(catalog.settings().server.secret).toBe('theirs')
  expect(catalog.credentials()).toEqual(['theirs'])
  expect(readdirSync(project.folder)).toEqual(['settings.json'])
})

test('a survey shows what would run, even from a broken file', () => {
  const { project } = sandbox(
    {
      'settings.json': {
        server: { host: '0.0.0.0' },
        models: { main: { base_url: '${URL}', api_key: '${CLOUD_KEY}' } },
        mcpServers: { db: { command: 'npx', args: ['db'], env: { A: '1' } } },
        permissions: { deny: ['grep'] },
      },
      'settings.local.json': '{"hooks": [{"command": "a\\u001b[2K\\nb"} oops',
      'agents/a/agent.json': { modes: { task: { permissions: { allow: ['bash'] } } } },
      'agents/a/tools/t/index.js': 'throw new Error("ran")',
    },
    { ...untrusted, CLOUD_KEY: 'never shown' },
  )
  expect(survey(project).map(({ items }) => items)).toEqual([
    ['A=1 npx db  (settings.json)', 'a\\u{1b}[2K\\nb  (settings.local.json)'],
    ['.khabot/agents/a/tools/t/index.js'],
    ['${URL}  (settings.json)'],
    ['URL  (settings.json)', 'CLOUD_KEY  (settings.json)'],
    ['bash  (agents/a/agent.json)'],
    ['server.host: 0.0.0.0  (settings.json)'],
    [expect.stringContaining('settings.local.json:1:')],
  ])
})

test('init writes examples that load, trusts them, and leaves the model to the user', () => {
  const { project, catalog } = sandbox(
    {},
    { ...untrusted, OPENAI_BASE_URL: 'http://localhost/v1', KHABOT_MODEL: 'm' },
  )
  const { created, kept } = initProject(project)
  expect(kept).toEqual([])
  expect(readFileSync(join(project.folder, '.gitignore'), 'utf8')).toContain('auth.json')
  expect(catalog.model().model).toBe('m')
  expect(initProject(project)).toEqual({ created: [], kept: created })

  const names = catalog.agents().map(({ name }) => name)
  expect(names).toEqual([
    'assistant',
    'coder',
    'monitor',
    'planner',
    'release-notes',
    'reviewer',
    'explore',
  ])
  expect(catalog.agent('monitor').modes).toEqual({})
  for (const agent of names
    .filter((name) => name !== 'monitor')
    .map((name) => catalog.agent(name))) {
    const { allow } = modeOf(agent, 'task').permissions
    expect(modeOf(agent, 'chat').permissions.allow).toEqual(allow)
    for (const rule of allow) {
      // An exact command cannot be abused, but works only if the agent is told it exactly.
      expect(rule).not.toContain('*')
      expect(agent.instructions).toContain(`\`${rule.slice('bash('.length, -1)}\``)
    }
  }
})

test('init neither changes nor trusts what was there', () => {
  const { project } = sandbox({ 'settings.json': 'mine', 'agents/coder/AGENT.md': '' }, untrusted)
  expect(initProject(project).kept).toEqual(['.khabot/agents/coder', '.khabot/settings.json'])
  expect(readFileSync(join(project.folder, 'settings.json'), 'utf8')).toBe('mine')
  expect(readdirSync(join(project.folder, 'agents/coder'))).toEqual(['AGENT.md'])
  expect(isTrusted(project)).toBe(false)
})
