import { expect, test } from 'vitest'
import { type Options, world } from './world.ts'

test('a tool with no path, command or URL is judged by its name', () => {
  const { policy } = world()
  const decide = (tool: string, options?: Options) =>
    policy(options).decide(tool, { kind: 'plain', asks: true })
  expect(policy().decide('sleep', undefined).verdict).toBe('allow')
  expect(policy({ ask: ['sleep'] }).decide('sleep', undefined)).toMatchObject({
    verdict: 'ask',
    explicit: true,
  })
  expect(decide('mcp__git__merge')).toMatchObject({
    verdict: 'ask',
    explicit: false,
    suggestions: ['mcp__git__merge'],
  })
  expect(decide('mcp__git__merge', { allow: ['mcp__git'] }).verdict).toBe('allow')
  expect(decide('mcp__github__merge', { allow: ['mcp__git'] }).verdict).toBe('ask')
  expect(
    decide('mcp__git__merge', { allow: ['mcp__git__merge'], deny: ['mcp__git'] }).verdict,
  ).toBe('deny')
})

test('a bare deny hides every tool that it covers', () => {
  const policy = world().policy({ deny: ['read_file', 'write_file', 'mcp__git', 'bash(rm *)'] })
  const tools = ['grep', 'edit_file', 'mcp__git__log', 'bash', 'sleep']
  expect(tools.filter((tool) => policy.hides(tool))).toEqual(['grep', 'edit_file', 'mcp__git__log'])
})

test.each([
  ['https://EXAMPLE.com.:8443/a', 'allow'],
  ['https://www.example.com', 'ask'],
  ['https://example.com@other.test', 'ask'],
  ['https://a.b.docs.test', 'allow'],
  ['https://docs.test', 'ask'],
  ['https://notdocs.test', 'ask'],
  ['https://private.docs.test', 'deny'],
  ['file:///etc/hosts', 'deny'],
])('fetching %s: %s', (url, verdict) => {
  const policy = world().policy({
    allow: ['web_fetch(domain:example.com)', 'web_fetch(domain:*.docs.test)'],
    deny: ['web_fetch(domain:private.docs.test)'],
  })
  expect(policy.decide('web_fetch', { kind: 'fetch', url }).verdict).toBe(verdict)
})

test('only a rule with a domain names a host', () => {
  const policy = world().policy({ allow: ['web_fetch', 'web_fetch(domain:localhost)'] })
  expect(['http://localhost:3000', 'http://127.0.0.1'].map((url) => policy.namesHost(url))).toEqual(
    [true, false],
  )
})
