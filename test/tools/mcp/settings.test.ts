import { expect, test } from 'vitest'
import { mcpCommands } from '../../../src/tools/mcp/servers.ts'
import { sandbox } from '../../definitions/sandbox.ts'

test('a layer adds to an entry, unless it points it elsewhere', () => {
  const entry = { url: 'https://a.test', headers: { 'X-Key': '${UNSET}' } }
  const { catalog } = sandbox({
    '~/settings.json': { mcpServers: { kept: entry, moved: entry } },
    'settings.json': {
      mcpServers: { kept: { timeoutSeconds: 5 }, moved: { url: 'https://b.test' } },
    },
  })
  expect(catalog.settings().mcpServers).toEqual({
    kept: { ...entry, timeoutSeconds: 5 },
    moved: { url: 'https://b.test' },
  })
})

test('credentials in an entry are secrets, and its other values are not', () => {
  const local = {
    command: 'server',
    args: [
      '--token',
      's1',
      '--api-key=s2',
      '--db=pg://me:s3@db',
      '-H',
      'Authorization: Bearer s4',
      '--port',
      '1',
    ],
    env: { GITHUB_TOKEN: 's5', GH_PAT: '${MINE}', TOKEN_FILE: '/token', MODE: 'fast' },
  }
  const mcpServers = { local, remote: { url: 'https://a.test?key=s7', headers: { 'X-Key': 's8' } } }
  const { catalog } = sandbox({ 'settings.json': { mcpServers } }, { MINE: 's6' })
  expect(catalog.credentials().toSorted().join()).toBe('Bearer s4,s1,s2,s3,s4,s5,s6,s7,s8')
})

test('stdio entries read as shell lines', () => {
  const a = { command: 'node', args: ["${DIR}/it's.js"], env: { A: 'b c' }, cwd: 'tools' }
  expect(mcpCommands({ a, b: { url: 'https://a.test' } }, { DIR: '/x' })).toEqual([
    `cd 'tools' && A='b c' 'node' '/x/it'\\''s.js'`,
  ])
})
