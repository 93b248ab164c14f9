// What a provider's tool call amounts to, in the terms of our tools and our rules.
import { hash } from 'node:crypto'
import { resolve } from 'node:path'
import { oneLine } from '../../context/excerpt.ts'
import { permits } from '../../definitions/agent.ts'
import { canonicalJson } from '../../definitions/json.ts'
import { singleQuoted } from '../../definitions/quoting.ts'
import { fieldsOf, listOf, stringOf, type Fields } from '../../models/json.ts'
import type { Access } from '../../policy/access.ts'
import { allowed, denied, objection, unlisted, type Decision } from '../../policy/decision.ts'
import type { Frame } from '../frame.ts'
import { policyOf } from '../rules.ts'
import { pathsOf } from './paths.ts'

const FILE_TOOLS = new Map<unknown, [tool: string, kind: 'read' | 'write']>([
  ['read', ['read_file', 'read']],
  ['search', ['grep', 'read']],
  ['edit', ['edit_file', 'write']],
  ['delete', ['write_file', 'write']],
  ['move', ['write_file', 'write']],
])
/** What differs between two requests for the same thing: ids, times and the wording of reasons. */
const INCIDENTAL = new Set(['call_id', 'turn_id', 'started_at_ms', 'description', 'reason'])
const SHELL = /^((\/usr)?\/bin\/)?(ba|z)?sh -l?c$/

/** A permission request, as it is stored. */
export interface Asked {
  tool: string
  /** Empty if the provider did not say what the call touches. */
  accesses: Access[]
  arguments: unknown
  label: string
  /** The same for two requests for the same thing. */
  fingerprint: string
}

export function askedOf(call: Fields, workspace: string): Asked {
  const { tool, accesses } = reachOf(call, workspace)
  const title = stringOf(call.title)
  const changes = listOf(call.content).filter((it) => fieldsOf(it).type === 'diff')
  const given = call.rawInput ?? { title, paths: pathsOf(call), changes }
  // Of a tool that we do not know, any argument may matter.
  const known = accesses.some(({ kind }) => kind !== 'plain')
  const essence = Object.entries(fieldsOf(given)).filter(([key]) => !INCIDENTAL.has(key))
  const identity = [tool, accesses, known ? Object.fromEntries(essence) : [title, given]]
  const fingerprint = hash('sha256', canonicalJson([identity, changes]), 'base64url')
  return { tool, accesses, arguments: given, label: oneLine(title || tool, 120), fingerprint }
}

export async function decide(frame: Frame, { tool, accesses }: Asked): Promise<Decision> {
  const { tools, disallowedTools } = frame.offer
  if (!permits(tools, disallowedTools, tool)) return denied(`This agent may not use ${tool}`)
  const policy = await policyOf(frame)
  if (policy.hides(tool)) return denied(`A rule denies ${tool}`)
  if (accesses.length === 0) return unlisted('The provider does not say what this touches', [])
  return objection(accesses.map((access) => policy.decide(tool, access))) ?? allowed('By the rules')
}

function reachOf(call: Fields, workspace: string): Pick<Asked, 'tool' | 'accesses'> {
  const input = fieldsOf(call.rawInput)
  const file = FILE_TOOLS.get(call.kind)
  if (file) {
    const [tool, kind] = file
    const accesses = pathsOf(call).map((path) => ({ kind, path: resolve(workspace, path) }))
    return { tool, accesses }
  }
  if (call.kind === 'execute') {
    const command = lineOf(input, workspace)
    return { tool: 'bash', accesses: command ? [{ kind: 'shell', command }] : [] }
  }
  if (call.kind === 'fetch') {
    const url = stringOf(input.url)
    return { tool: 'web_fetch', accesses: url ? [{ kind: 'fetch', url }] : [] }
  }
  const name = [call.name, call.title].map(stringOf).find((it) => /^mcp__[\w-]+$/.test(it))
  if (name) return { tool: name, accesses: [{ kind: 'plain', asks: true }] }
  return { tool: 'provider_tool', accesses: [{ kind: 'plain', asks: true }] }
}

/** A command may come as words, often those that hand a line to a shell, and with its own folder. */
function lineOf({ command, cwd }: Fields, workspace: string): string {
  const words = listOf(command)
  const wrapped = words.length === 3 && SHELL.test(words.slice(0, 2).map(stringOf).join(' '))
  const line = stringOf(wrapped ? words[2] : command) || words.map(quoted).join(' ')
  const folder = resolve(workspace, stringOf(cwd))
  return line && folder !== workspace ? `cd ${quoted(folder)} && ${line}` : line
}

function quoted(word: unknown): string {
  const text = stringOf(word)
  return /^[\w./-]+$/.test(text) ? text : singleQuoted(text)
}
