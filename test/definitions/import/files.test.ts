import { existsSync, readdirSync, readFileSync, statSync, symlinkSync } from 'node:fs'
import { join } from 'node:path'
import * as fc from 'fast-check'
import { expect, test } from 'vitest'
import { modeOf } from '../../../src/definitions/agent.ts'
import { replaceImports } from '../../../src/definitions/import/instructions.ts'
import { isTrusted } from '../../../src/definitions/trust.ts'
import { agentFile, claudeProject } from './claude-project.ts'

const whole = {
  'CLAUDE.md': 'Be brief.',
  '.claude/settings.json': { permissions: { deny: ['Bash(rm *)'], allow: ['Bash'] } },
  '.claude/agents/deep/x.md': agentFile('helper', 'description: For: all\nmodel: opus\nskills: go'),
  '.claude/commands/go.md': 'Go to $0.',
}

test('a dry run writes nothing, an import is trusted, and a second one changes nothing', () => {
  const { run, project, catalog, user } = claudeProject(whole)
  const dry = run({ dryRun: true })
  expect([readdirSync(user), existsSync(project.folder)]).toEqual([['app'], false])
  expect(run()).toEqual(dry)
  expect(dry.lost).toEqual(['.claude/agents/deep/x.md: model opus'])
  expect(catalog.agent('helper')).toMatchObject({
    description: 'For: all',
    sharedInstructions: 'Be brief.',
    modes: { task: { autoLoadSkills: ['go'] } },
  })
  expect(catalog.agent('helper')).not.toHaveProperty('model')
  expect(run()).toEqual({ ...dry, created: [], kept: dry.created })
})

test('what was there is neither changed nor trusted', () => {
  const { run, write, project } = claudeProject(whole)
  write({ 'AGENT.md': 'Mine.', 'agents/mine/agent.json': { name: 'helper' } })
  const { kept, lost } = run()
  expect(kept).toEqual(['.khabot/AGENT.md', '.khabot/agents/mine'])
  expect(lost).toContain('CLAUDE.md')
  expect(readFileSync(join(project.folder, 'AGENT.md'), 'utf8')).toBe('Mine.')
  expect(readdirSync(join(project.folder, 'agents'))).toEqual(['mine'])
  expect(isTrusted(project)).toBe(false)
})

test('a project without agents gets one, in just the chosen modes', () => {
  const { run, catalog } = claudeProject({ 'CLAUDE.md': 'Be brief.' })
  expect(run({ modes: () => [] }).lost).toEqual(['agent assistant'])
  run({ modes: () => ['chat'] })
  expect(Object.keys(catalog.agent('assistant').modes)).toEqual(['chat'])
})

test.for<[string, object]>([
  ['', { tools: [], disallowedTools: [] }],
  ['tools: *', { tools: [], disallowedTools: [] }],
  ['tools: Read, LS, NotebookEdit', { tools: ['read_file', 'list_dir'] }],
  ['allowedTools: ["WebFetch(*)", mcp__db]', { tools: ['web_fetch', 'mcp__db__*'] }],
  ['tools: NotebookEdit', { tools: [], disallowedTools: ['*'] }],
  ['tools:', { disallowedTools: ['*'] }],
  ['tools: Bash(git log:*)', { disallowedTools: ['*'] }],
  ['tools: Read, Edit\ndisallowedTools: Edit', { tools: ['read_file'], disallowedTools: [] }],
  ['tools: Edit\ndisallowedTools: Edit', { disallowedTools: ['*'] }],
  ['tools: Read, mcp__db\ndisallowedTools: mcp__db__drop', { tools: ['read_file'] }],
  ['tools: Agent(Explore, b)', { tools: ['agent_spawn'], allowedAgents: ['explore', 'b'] }],
  ['disallowedTools: Task', { disallowedTools: expect.arrayContaining(['task_create']) }],
  ['disallowedTools: Bash(rm *)', { disallowedTools: [], permissions: { deny: ['bash(rm *)'] } }],
  ['permissionMode: plan', { disallowedTools: ['write_file', 'edit_file'] }],
  ['maxTurns: 7\nmcpServers: [db]', { maxIterations: 7, mcpServers: ['db'] }],
  [
    'hooks:\n  PreToolUse:\n    - matcher: Bash\n      hooks:\n        - command: ./check.sh',
    { permissions: { ask: ['bash'] } },
  ],
])('an agent with %j', ([fields, mode]) => {
  const { run, catalog } = claudeProject({ '.claude/agents/a.md': agentFile('a', fields) })
  run()
  expect(modeOf(catalog.agent('a'), 'task')).toMatchObject(mode)
})

test('a name cannot lead out of its folder, and a bad file costs only itself', () => {
  const { run, project } = claudeProject({
    '.claude/agents/a.md': agentFile('../../Code Review'),
    '.claude/agents/b.md': agentFile('code-review'),
    '.claude/agents/c.md': '# About these agents',
    '.claude/agents/d.md': '---\nname: d\ntools: Read',
  })
  expect(run().lost).toEqual(['b', 'c', 'd'].map((name) => `.claude/agents/${name}.md`))
  expect(readdirSync(join(project.folder, 'agents'))).toEqual(['Code-Review'])
})

test('skills keep their files, and commands become skills', () => {
  const { run, catalog, project, root } = claudeProject({
    '.claude/skills/group/pdf/SKILL.md':
      '---\nallowed-tools: Bash(.claude/skills/group/pdf/bin/run.sh *)\nmodel: haiku\n' +
      'context: fork\nagent: Explore\n---\nRun .claude/skills/group/pdf/bin/run.sh',
    '.claude/skills/group/pdf/bin/run.sh': 'true',
    '.claude/skills/group/pdf/.env': 'KEY=1',
    '.claude/commands/pdf.md': 'Hidden by the skill.',
    '.claude/commands/test.md': 'All tests.',
    '.claude/commands/api/test.md': 'Some tests.',
  })
  expect(run().lost).toEqual([
    '.claude/skills/group/pdf/.env',
    '.claude/skills/group/pdf/SKILL.md: model haiku',
    '.claude/commands/pdf.md',
  ])
  const script = '.khabot/skills/pdf/bin/run.sh'
  expect(catalog.skills(root)).toMatchObject({
    skills: [
      { name: 'api-test', description: 'Some tests.' },
      { body: `Run ${script}`, allowedTools: [`bash(${script} *)`], fork: true, agent: 'explore' },
      { name: 'test', description: 'All tests.' },
    ],
    problems: [],
  })
  expect(statSync(join(project.root, script)).mode & 0o100).toBe(0o100)
})

test('imports are relative to their file, come once, and go four deep', () => {
  const { run, catalog } = claudeProject({
    'CLAUDE.md': 'Ask @sam. See @docs/1.md.\n`@docs/5.md`\n```\n@docs/5.md\n```\n@gone.md',
    'docs/1.md': 'One\n@2.md\n@../CLAUDE.md',
    'docs/2.md': '@3.md',
    'docs/3.md': '@4.md',
    'docs/4.md': 'Four\n@5.md',
    'docs/5.md': 'Five',
    'CLAUDE.local.md': 'My own.',
    '.claude/rules/sql.md': '---\npaths:\n  - "*.sql"\n---\nNo stars.',
  })
  expect(run().lost).toEqual(['docs/5.md', 'gone.md', 'CLAUDE.local.md'])
  expect(catalog.agent('assistant').sharedInstructions).toBe(
    'Ask @sam. See @docs/1.md.\n\nOne\nFour\n@5.md\n\n`@docs/5.md`\n```\n@docs/5.md\n```\n@gone.md' +
      '\n\nWhen you work on files that match "*.sql":\n\nNo stars.',
  )
})

test('no import or link is followed out of the folder', () => {
  const { run, root, user, project } = claudeProject({
    '../outside/note.md': agentFile('outsider', 'description: OUTSIDE'),
    'AGENTS.md': '@../outside/note.md @~/outside/note.md @link.md',
    '.claude/skills/s/SKILL.md': 'S.',
  })
  symlinkSync('AGENTS.md', join(root, 'CLAUDE.md'))
  symlinkSync(join(user, 'outside/note.md'), join(root, 'link.md'))
  symlinkSync(join(user, 'outside'), join(root, '.claude/agents'))
  symlinkSync(join(user, 'outside/note.md'), join(root, '.claude/skills/s/note.md'))
  symlinkSync('..', join(root, '.claude/skills/s/up'))
  expect(run().lost).toEqual([
    '../outside/note.md',
    '~/outside/note.md',
    'link.md',
    '.claude/skills/s/note.md',
    '.claude/skills/s/up',
    '.claude/agents',
  ])
  expect(readdirSync(join(project.folder, 'skills/s'))).toEqual(['SKILL.md'])
  expect(readFileSync(join(project.folder, 'AGENT.md'), 'utf8')).toBe(
    '@../outside/note.md @~/outside/note.md @link.md\n',
  )
})

test('only imports outside code are read, and no other text changes', async () => {
  const code = ['`a @no`', '`` ` @no ``', '```\n@no\n~~~\n```', '````\n```\n@no\n````', 'me@no']
  await fc.assert(
    fc.property(fc.array(fc.constantFrom(...code, '', '@yes', '- see @yes, then')), (lines) => {
      const asked: string[] = []
      const text = lines.join('\n')
      expect(replaceImports(text, (path) => void asked.push(path))).toBe(text)
      expect(asked).toEqual(lines.filter((line) => line.includes('@yes')).map(() => 'yes'))
    }),
    { seed: 5 },
  )
})
