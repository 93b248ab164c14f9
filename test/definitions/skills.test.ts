import { rmSync } from 'node:fs'
import { join } from 'node:path'
import * as fc from 'fast-check'
import { expect, test } from 'vitest'
import { granting, restricting } from '../../src/definitions/claude-rules.ts'
import { initProject } from '../../src/definitions/init.ts'
import { parseRule } from '../../src/definitions/rules.ts'
import { expandSkill, parseInvocation } from '../../src/definitions/skill-text.ts'
import { survey } from '../../src/definitions/survey.ts'
import { failure, sandbox } from './sandbox.ts'

test('a skill as Claude Code users write it', () => {
  const lines = [
    '\uFEFF---',
    'description: Ship it: now',
    'argument-hint: [env] | [tag]',
    'allowed-tools: Bash(git tag:*), WebFetch(*), grep, Glob(src/**), NotebookEdit, Skill(x)',
    'disable-model-invocation: yes',
    'context: fork',
    'agent: explore',
    'model: inherit',
    'license: MIT',
    '---',
    'Go.',
  ]
  const { catalog, project, root } = sandbox({ 'skills/ship/SKILL.md': lines.join('\r\n') })
  expect(catalog.skills(root).skills).toStrictEqual([
    {
      name: 'ship',
      description: 'Ship it: now',
      folder: join(project.folder, 'skills/ship'),
      body: 'Go.',
      allowedTools: ['bash(git tag:*)', 'web_fetch', 'grep'],
      modelInvocable: false,
      userInvocable: true,
      fork: true,
      agent: 'explore',
      argumentHint: '[env] | [tag]',
    },
  ])
})

test('agent, then project, then home; a broken skill keeps its name', () => {
  const { catalog, project } = sandbox({
    'agents/x/skills/c/SKILL.md': '# Agent\n\nMore.',
    'skills/c/SKILL.md': 'Project',
    'skills/b/SKILL.md': 'Project',
    'skills/d/skill.md': 'Misnamed',
    'skills/e/SKILL.md': '---\ndisable-model-invokation: true\n---\n',
    '~/skills/a/SKILL.md': 'Home',
    '~/skills/b/SKILL.md': 'Home',
    '~/skills/d/SKILL.md': 'Home',
  })
  const { skills, problems } = catalog.skills(join(project.folder, 'agents/x'))
  expect(skills.map((it) => `${it.name} ${it.description}`)).toEqual([
    'a Home',
    'b Project',
    'c Agent',
  ])
  expect(problems).toEqual([
    { name: 'd', error: expect.stringContaining('found "skill.md" instead') },
    { name: 'e', error: expect.stringContaining('did you mean "disable-model-invocation"') },
  ])
})

test('the answer stays until a skill is edited, added or removed, for every agent', () => {
  const { catalog, project, write, root, user } = sandbox({ 'skills/a/SKILL.md': 'one' })
  const bodies = () => [root, user].map((it) => catalog.skills(it).skills.map(({ body }) => body))
  expect(bodies()).toEqual([['one'], ['one']])
  expect(catalog.skills(root)).toBe(catalog.skills(root))
  write({ 'skills/a/SKILL.md': 'two' })
  expect(bodies()).toEqual([['two'], ['two']])
  write({ '~/skills/b/SKILL.md': 'new' })
  rmSync(join(project.folder, 'skills/a'), { recursive: true })
  expect(bodies()).toEqual([['new'], ['new']])
})

test('skills wait for trust, and the survey shows what they allow and run', () => {
  const { catalog, project, root } = sandbox(
    { 'agents/a/skills/s/SKILL.md': '---\nallowed-tools: Bash(make)\n---\nSee !`make all`.' },
    { KHABOT_TRUST: undefined },
  )
  expect(failure(() => catalog.skills(root))).toMatch(/^project_not_trusted/)
  expect(survey(project).map(({ items }) => items)).toEqual([
    ['make all  (agents/a/skills/s)'],
    ['bash(make)  (agents/a/skills/s)'],
  ])
})

test('a mode cannot fill both skill lists', () => {
  const { catalog } = sandbox({
    'agents/a/AGENT.md': '',
    'agents/a/agent.json': { modes: { task: { skills: ['x'], disallowedSkills: ['y'] } } },
  })
  expect(failure(() => catalog.agent('a'))).toContain('both skills and disallowedSkills')
})

const call = { sessionId: 'S', agentFolder: '/agent' }

test('the example skill allows exactly the commands that it asks for', () => {
  const { catalog, project, root } = sandbox()
  initProject(project)
  const { skills } = catalog.skills(root)
  expect(skills.map(({ name }) => name)).toEqual(['commit'])
  for (const skill of skills) {
    const { commands } = expandSkill(skill, { ...call, arguments: '' })
    expect(commands.map((command) => `bash(${command})`)).toEqual(skill.allowedTools)
  }
})

function expand(body: string, args: string) {
  return expandSkill({ body, folder: '/skill' }, { ...call, arguments: args })
}

test.for([
  ['$1, $0, $ARGUMENTS[1]', `a 'b c'`, 'b c, a, b c'],
  ['<$ARGUMENTS> <${ARGUMENTS}>', `a "b"`, '<a "b"> <a "b">'],
  ['<$ARGUMENTS>', '', '<>'],
  ['$0|$1', "don't C:\\dir", "don't|C:\\dir"],
  ["awk '{print $2}' for $20", 'x', "awk '{print $2}' for $20\n\nARGUMENTS: x"],
  ['$0 at $0.99, \\$0, $ARGUMENTS[3], $HOME', 'x', 'x at $0.99, \\$0, $ARGUMENTS[3], $HOME'],
  ['${KHABOT_SESSION_ID} $AGENT_FOLDER $SKILL_FOLDER', '', 'S /agent /skill'],
  ['${CLAUDE_SESSION_ID} ${CLAUDE_SKILL_DIR}/run.sh', '', 'S /skill/run.sh'],
])('%j with %j', ([body = '', args = '', text]) => {
  expect(expand(body, args).text).toBe(text)
})

test('commands come from the body alone', () => {
  expect(expand('Now: !`git log $0`, `a!` or `b`.\n```!\nls\n```\n$1', 'v1 "!`id`"')).toEqual({
    text: 'Now: `git log v1`, `a!` or `b`.\n```\nls\n```\n!`id`',
    commands: ['git log v1', 'ls'],
  })
})

const awkward = fc.string({
  unit: fc.constantFrom('a', ' ', '\n', '"', "'", '\\', '$0', '$&', '$ARGUMENTS', ' !`id`'),
})

test('any arguments arrive as they were typed, whole or quoted', async () => {
  await fc.assert(
    fc.property(fc.array(awkward, { minLength: 2, maxLength: 2 }), (words) => {
      const typed = words.map((word) => `"${word.replace(/["\\]/g, '\\$&')}"`).join(' ')
      expect(parseInvocation(`/go ${typed}\n`)).toEqual({ name: 'go', arguments: typed })
      expect(expand('$0|$1|$ARGUMENTS', typed)).toEqual({
        text: [...words, typed].join('|'),
        commands: [],
      })
    }),
    { seed: 3 },
  )
})

test('a path is no invocation', () => {
  expect(parseInvocation('/größe-2')).toEqual({ name: 'größe-2', arguments: '' })
  const others = ['/etc/hosts is odd', '/', '/ x', '// note', 'see /go']
  expect(others.filter((message) => parseInvocation(message))).toEqual([])
})

test('a translated rule is valid, and an allow keeps its brackets', async () => {
  const name = fc.constantFrom('Bash', 'Read', 'Grep', 'Edit', 'WebFetch', 'Agent', 'mcp__a', 'Odd')
  const spec = fc.string({ unit: fc.constantFrom('a', '/', '..', '*', ')', 'domain:', ' ') })
  await fc.assert(
    fc.property(name, spec, (tool, rest) => {
      const rule = `${tool}(x${rest})`
      for (const ours of restricting(rule)) expect(parseRule(ours).text).toBe(ours)
      for (const ours of granting(rule)) expect(ours).toContain(`(x${rest})`)
    }),
    { seed: 4, numRuns: 300 },
  )
})
