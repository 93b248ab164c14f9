import { existsSync } from 'node:fs'
import * as fc from 'fast-check'
import { expect, test } from 'vitest'
import { Hooks } from '../../../src/policy/hooks.ts'
import { madeOf } from '../../properties.ts'
import { failure } from '../sandbox.ts'
import { claudeProject } from './claude-project.ts'

const SHARED = '.claude/settings.json'
const LOCAL = '.claude/settings.local.json'

test('rules are translated, each file to its counterpart', () => {
  const { run, catalog } = claudeProject({
    [SHARED]: {
      permissions: { deny: ['Grep(keys/**)'], allow: ['Glob(src/**)'], defaultMode: 'plan' },
    },
    [LOCAL]: { permissions: { ask: ['WebFetch'], allow: ['Bash(echo ${UNSET})', 'mcp__db'] } },
  })
  const { created, lost } = run()
  expect(created).toContain('.khabot/settings.local.json')
  expect(lost).toEqual([`${SHARED}: permissions.defaultMode`, `${SHARED}: allow Glob(src/**)`])
  expect(catalog.settings().permissions).toEqual({
    deny: ['read_file(keys/**)'],
    ask: ['web_fetch'],
    allow: ['bash(echo ${UNSET})', 'mcp__db'],
  })
})

test.for([
  ['WebFetch(https://example.com/admin)', 'WebFetch', 'web_fetch'],
  ['Edit(../other/**)', 'Write(//srv/**)', 'edit_file'],
  ['mcp__db__drop_*', 'mcp__db__drop_all', 'mcp__db'],
  ['mcp__*', 'mcp__db', 'mcp__db'],
  ['Skill(deploy)', 'Skill', 'skill'],
])('a deny of %s leaves no allow of %s behind', ([deny, allow, ask]) => {
  const { run, catalog } = claudeProject({
    [SHARED]: { permissions: { allow: [allow, 'Bash(ls)'] } },
    [LOCAL]: { permissions: { deny: [deny] } },
    '.mcp.json': { db: { command: 'db' } },
  })
  expect(run().lost).toEqual([`${LOCAL}: deny ${deny}`, `${SHARED}: allow ${allow}`])
  expect(catalog.settings().permissions).toEqual({ deny: [], ask: [ask], allow: ['bash(ls)'] })
})

test('allows do not arrive while an existing file keeps the denies out', () => {
  const { run, catalog, root } = claudeProject(
    {
      [SHARED]: { permissions: { deny: ['Bash(rm *)'] } },
      [LOCAL]: { permissions: { allow: ['Bash'] } },
      '.claude/commands/go.md': '---\nallowed-tools: Bash\n---\nGo.',
    },
    { 'settings.json': {} },
  )
  expect(run().lost).toContain('permissions.deny "bash(rm *)"')
  expect(catalog.settings().permissions.allow).toEqual([])
  expect(catalog.skills(root).skills).toMatchObject([{ allowedTools: [] }])
})

test.for(['{"permissions": {"deny": [', '{"permissions": {"deny": "Bash"}}'])(
  'the settings %s stop the import',
  (text) => {
    const { run, project } = claudeProject({ [SHARED]: text, 'CLAUDE.md': 'Hi.' })
    expect(failure(run)).toMatch(/^invalid_definition: .*settings\.json/)
    expect(existsSync(project.folder)).toBe(false)
  },
)

/** Puts a command to the hooks that a project has imported. */
function hooksBefore({ catalog, project, root }: ReturnType<typeof claudeProject>) {
  const env = { PATH: process.env.PATH ?? '' }
  const scope = { project, agentFolder: root, sessionId: 's', workspace: root, env }
  const hooks = new Hooks(catalog.settings().hooks, scope)
  return (command: string) =>
    hooks.before({ id: '1', tool: 'bash', args: { command } }, new AbortController().signal)
}

test.for(['.', '../their app'])('a hook from %s runs, behind its condition', async (from) => {
  const hook = { type: 'command', if: 'Bash(git push:*)', command: '"$CLAUDE_PROJECT_DIR"/no.sh' }
  const box = claudeProject({
    [`${from}/${SHARED}`]: { hooks: { PreToolUse: [{ matcher: 'Bash', hooks: [hook] }] } },
    [`${from}/no.sh`]: '#!/bin/sh\ngrep -o "git push origin" >&2; exit 2',
  })
  box.run({}, from)
  const before = hooksBefore(box)
  expect(await before('git push origin')).toMatchObject({
    decision: 'deny',
    reason: 'git push origin',
  })
  expect(await before('git status')).not.toHaveProperty('decision')
})

test("a hook's condition is met by every call that its rule names, whatever the rule holds", async () => {
  const part = madeOf(...'a \'"\\$`[]?!é;'.split(''), '$(exit 9)').map((middle) => `x${middle}x`)
  for (const [start, end] of await fc.sample(fc.tuple(part, part), { seed: 1, numRuns: 20 })) {
    const hook = { if: `Bash(${start} * ${end})`, command: 'exit 2' }
    const box = claudeProject({
      [SHARED]: { hooks: { PreToolUse: [{ matcher: 'Bash', hooks: [hook] }] } },
    })
    box.run()
    const before = hooksBefore(box)
    expect(await before(`cd b && ${start} any ${end}`)).toMatchObject({ decision: 'deny' })
    expect(await before(start)).not.toHaveProperty('decision')
  }
})

test('a hook that cannot run is listed, and what it guarded asks', () => {
  const { run, catalog } = claudeProject({
    [SHARED]: {
      hooks: {
        Stop: [{ hooks: [{ command: 'beep' }] }],
        PreToolUse: [
          { matcher: 'Bash', hooks: [{ type: 'prompt', prompt: 'Is it safe?' }] },
          { hooks: [{ command: 'beep', async: true }] },
          { matcher: 'Edit', hooks: [{ command: 'exit 2', if: 'Edit(*.lock)' }] },
        ],
      },
    },
  })
  expect(run().lost).toHaveLength(4)
  expect(catalog.settings()).toMatchObject({
    hooks: { PreToolUse: [] },
    permissions: { ask: ['bash', 'edit_file(*.lock)'] },
  })
})

test('what was switched off stays off, and servers keep their variables', () => {
  const web = { type: 'http', url: 'https://example.com', headers: { Key: '${UNSET}' } }
  const { run, catalog } = claudeProject({
    [SHARED]: { hooks: { PostToolUse: [{ hooks: [{ command: 'beep' }] }] } },
    [LOCAL]: { disableAllHooks: true, disabledMcpjsonServers: ['off'] },
    '.mcp.json': {
      mcpServers: {
        web: { ...web, oauth: {} },
        own: { command: '${CLAUDE_PROJECT_DIR}/serve' },
        off: { command: 'x' },
        odd: { type: 'ws', url: 'ws://example.com' },
      },
    },
  })
  expect(run().lost).toEqual([
    '.mcp.json: web.oauth',
    '.mcp.json: off',
    '.mcp.json: odd',
    `${SHARED}: hooks`,
  ])
  expect(catalog.settings().mcpServers).toEqual({ web, own: { command: './serve' } })
  expect(catalog.settings().hooks.PostToolUse).toEqual([])
})
