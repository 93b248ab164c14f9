import { expect, test } from 'vitest'
import { parseRule } from '../../src/definitions/rules.ts'

test.each([
  ['bash', { kind: 'tool', tool: 'bash' }],
  ['bash(*)', { kind: 'tool', tool: 'bash' }],
  ['bash(ls:*)', { kind: 'shell', pattern: 'ls *' }],
  [' bash(echo $(date)) ', { kind: 'shell', pattern: 'echo $(date)' }],
  ['read_file(./.env)', { kind: 'path', access: 'read', base: 'project', pattern: '/.env' }],
  ['read_file(.env)', { base: 'project', pattern: '.env' }],
  ['read_file(secrets/)', { pattern: 'secrets/' }],
  ['read_file(.)', { pattern: '/**' }],
  ['write_file(src/**)', { access: 'write', pattern: '/src/**' }],
  ['edit_file(//etc/hosts)', { base: 'root', pattern: '/etc/hosts' }],
  ['edit_file(~/notes/*.md)', { base: 'home', pattern: '/notes/*.md' }],
  ['web_fetch(domain:Example.COM.)', { kind: 'domain', host: 'example.com', subdomains: false }],
  ['web_fetch(domain:*.bücher.example)', { host: 'xn--bcher-kva.example', subdomains: true }],
  ['web_fetch(domain:[::1])', { host: '[::1]' }],
  ['mcp__github', { kind: 'server', prefix: 'mcp__github__' }],
  ['mcp__github__*', { kind: 'server', prefix: 'mcp__github__' }],
  ['mcp__github__merge', { kind: 'tool', tool: 'mcp__github__merge' }],
])('reads %s', (text, rule) => {
  expect(parseRule(text)).toMatchObject({ text, ...rule })
})

test.each([
  ['', 'tool(spec)'],
  ['bash(ls', 'tool(spec)'],
  ['bash()', 'empty'],
  ['Bash(ls)', 'here it is bash'],
  ['Grep(src/**)', 'here it is read_file'],
  ['grep(src/**)', 'read_file(src/**)'],
  ['sleep(5)', 'takes nothing'],
  ['mcp__github(merge)', 'takes nothing'],
  ['mcp__*', 'mcp__server'],
  ['read_file(../x)', '//'],
  ['read_file(!x)', 'negated'],
  ['web_fetch(example.com)', 'domain:example.com'],
  ['web_fetch(domain:example.com:8080)', 'no port'],
])('refuses %j', (text, advice) => {
  expect(() => parseRule(text)).toThrow(advice)
})
