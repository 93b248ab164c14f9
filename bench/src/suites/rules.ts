// Deciding one call against 200 rules. As in a run, each call gets a policy of its own.
import { mkdirSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import type { Access } from '../../../dist/policy/access.js'
import { Guard } from '../../../dist/policy/guard.js'
import { Policy } from '../../../dist/policy/policy.js'
import { median, percentile, printTable, target, timings } from '../figures.ts'
import { Instance } from '../instance.ts'

const ROUNDS = 5000

const some = (count: number, rule: (n: number) => string) =>
  Array.from({ length: count }, (_, n) => rule(n))

const RULES = {
  deny: [...some(25, (n) => `bash(tool${n} push *)`), ...some(25, (n) => `read_file(key${n}/**)`)],
  ask: [...some(15, (n) => `bash(deploy${n} *)`), ...some(15, (n) => `edit_file(*.lock${n})`)],
  allow: [
    ...some(60, (n) => `bash(tool${n} log *)`),
    ...some(20, (n) => `edit_file(//srv/site${n}/**)`),
    ...some(20, (n) => `web_fetch(domain:site${n}.example)`),
    ...some(20, (n) => `mcp__server${n}`),
  ],
}

export default async function rules(): Promise<void> {
  const instance = new Instance({})
  const { project, database } = instance
  const workspace = project.root
  const guard = new Guard({ project, database })
  const scope = { project, workspace, guard, readable: [], own: [workspace], commands: () => [] }
  const file = (n: number) => join(workspace, 'src', 'parts', `part${n}.ts`)
  mkdirSync(join(workspace, 'src', 'parts'), { recursive: true })
  for (let n = 0; n < ROUNDS; n++) writeFileSync(file(n), '')

  // No call is made twice, so none can be answered from a cache. Each passes every deny and ask rule.
  const calls: [what: string, tool: string, access: (n: number) => Access][] = [
    ['a command', 'bash', (n) => ({ kind: 'shell', command: `tool59 log -n ${n}` })],
    [
      'three commands and a redirect',
      'bash',
      (n) => ({ kind: 'shell', command: `tool1 log ${n} && tool30 log | tool59 log > out${n}` }),
    ],
    ['a read', 'read_file', (n) => ({ kind: 'read', path: file(n) })],
    ['an edit', 'edit_file', (n) => ({ kind: 'write', path: file(n) })],
    ['a fetch', 'web_fetch', (n) => ({ kind: 'fetch', url: `https://site19.example/${n}` })],
    ['an MCP tool', 'mcp__server19__tool', () => ({ kind: 'plain', asks: true })],
  ]
  const rows: [string, number, number][] = []
  try {
    for (const [what, tool, access] of calls) {
      const times = await timings(ROUNDS, (n) => {
        const { verdict, reason } = new Policy({ ...scope, rules: RULES }).decide(tool, access(n))
        if (verdict !== 'allow') throw new Error(`${what} was not allowed: ${reason}`)
      })
      rows.push([what, median(times), percentile(times, 0.95)])
    }
  } finally {
    await instance.remove()
  }
  printTable(['call', 'median, ms', 'p95, ms'], rows)
  target('the slowest median, ms', Math.max(...rows.map(([, ms]) => ms)), { atMost: 0.2 })
}
