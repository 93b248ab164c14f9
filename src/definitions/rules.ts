// The grammar of permission rules: `tool` or `tool(spec)`. What a rule then matches is policy/'s job.
// A rule that could never match is an error, because a deny that does nothing looks like safety.
import { mcpPrefix, mcpToolName } from './mcp.ts'

export type Rule = { text: string } & (
  | { kind: 'tool'; tool: string }
  /** Every tool whose name starts with `prefix`. */
  | { kind: 'server'; prefix: string }
  /** `*` stands for any text, and a last ` *` for any further arguments or none. */
  | { kind: 'shell'; pattern: string }
  /** `pattern` is a gitignore line, to be read as if it stood in the folder that `base` names. */
  | { kind: 'path'; access: 'read' | 'write'; base: PathBase; pattern: string }
  /** `host` is in lower case and ASCII. With `subdomains` the rule covers what is below it instead. */
  | { kind: 'domain'; host: string; subdomains: boolean }
)

export type PathBase = 'root' | 'home' | 'project'

/** Claude Code's tool names and ours. Where two share one of ours, the first is the usual one. */
export const CLAUDE_TOOLS: ReadonlyMap<string, string> = new Map([
  ['Bash', 'bash'],
  ['Read', 'read_file'],
  ['Write', 'write_file'],
  ['Edit', 'edit_file'],
  ['MultiEdit', 'edit_file'],
  ['Glob', 'glob'],
  ['Grep', 'grep'],
  ['LS', 'list_dir'],
  ['WebFetch', 'web_fetch'],
  ['WebSearch', 'web_search'],
  ['Task', 'agent_spawn'],
  ['Agent', 'agent_spawn'],
  ['Skill', 'skill'],
  ['TodoWrite', 'todo_write'],
  ['ToolSearch', 'tool_search'],
  ['AskUserQuestion', 'ask_user'],
])

/** The built-in tools that a `read_file` rule covers. */
export const READING_TOOLS: readonly string[] = ['read_file', 'list_dir', 'glob', 'grep']
/** The built-in tools that an `edit_file` or a `write_file` rule covers. */
export const WRITING_TOOLS: readonly string[] = ['edit_file', 'write_file']

/** Throws an error that quotes the rule and says how to mend it. */
export function parseRule(text: string): Rule {
  const [, tool, spec] = /^([\w.-]+(?:__\*)?)(?:\((.*)\))?$/s.exec(text.trim()) ?? []
  if (tool === undefined) throw malformed(text, 'write tool or tool(spec), as in bash(npm test *)')

  const ours = CLAUDE_TOOLS.get(tool)
  if (ours !== undefined) {
    const name = spec !== undefined && READING_TOOLS.includes(ours) ? 'read_file' : ours
    throw malformed(text, `${tool} is Claude Code's name; here it is ${name}`)
  }
  return spec === undefined ? bareRule(text, tool) : narrowRule(text, tool, spec.trim())
}

function bareRule(text: string, tool: string): Rule {
  const name = tool.replace(/__\*$/, '')
  const [, server, member] = /^mcp__(.+?)(?:__(.+))?$/.exec(name) ?? []
  if (server === undefined) {
    if (name === tool && name !== 'mcp__') return { text, kind: 'tool', tool }
    throw malformed(text, 'name a server or one of its tools: mcp__server, mcp__server__tool')
  }
  // A rule may spell a name as its server does, while the tool goes by one that providers accept.
  if (name !== tool || member === undefined)
    return { text, kind: 'server', prefix: mcpPrefix(name.slice(5)) }
  return { text, kind: 'tool', tool: mcpToolName(server, member) }
}

function narrowRule(text: string, tool: string, spec: string): Rule {
  if (spec === '') throw malformed(text, `the brackets are empty; for every call, write ${tool}`)
  if (tool === 'bash') return shellRule(text, spec)
  if (tool === 'web_fetch') return domainRule(text, spec)
  if (tool === 'read_file') return pathRule(text, 'read', spec)
  if (WRITING_TOOLS.includes(tool)) return pathRule(text, 'write', spec)
  if (READING_TOOLS.includes(tool)) {
    throw malformed(text, `write read_file(${spec}), which covers every tool that reads files`)
  }
  throw malformed(text, `${tool} takes nothing in brackets; write ${tool}`)
}

function shellRule(text: string, spec: string): Rule {
  const pattern = spec.endsWith(':*') ? `${spec.slice(0, -2).trimEnd()} *`.trim() : spec
  return pattern === '*' ? { text, kind: 'tool', tool: 'bash' } : { text, kind: 'shell', pattern }
}

function pathRule(text: string, access: 'read' | 'write', spec: string): Rule {
  if (/[\r\n]/.test(spec)) throw malformed(text, 'a rule holds one pattern, on one line')
  if (spec.startsWith('!')) throw malformed(text, 'a pattern cannot be negated with !')

  const [, start = '', rest = ''] = /^(\/\/|[~.](?:\/|$)|\/)?(.*)$/s.exec(spec) ?? []
  const base = start === '//' ? 'root' : start.startsWith('~') ? 'home' : 'project'
  const path = rest.replace(/(?<=^|\/)\.?\/+/g, '')
  if (path.split('/').some((name) => name === '..' || name === '.')) {
    throw malformed(text, 'a pattern cannot hold . or ..; start an absolute path with //')
  }
  // In gitignore syntax a slash before the end ties a pattern to its folder, and # opens a comment.
  const anchored = start !== '' || path.slice(0, -1).includes('/')
  const pattern = anchored ? `/${path || '**'}` : path.replace(/^#/, '\\#')
  return { text, kind: 'path', access, base, pattern }
}

function domainRule(text: string, spec: string): Rule {
  if (/^domain:\s*\*$/.test(spec)) return { text, kind: 'tool', tool: 'web_fetch' }
  const [, star, name] = /^domain:\s*(\*\.)?(\[[\da-fA-F:.]+\]|[^\s/:*@?#\\]+)$/.exec(spec) ?? []
  if (name === undefined || !URL.canParse(`http://${name}`)) {
    throw malformed(text, 'write domain:example.com or domain:*.example.com, with no port or path')
  }
  const host = hostOf(new URL(`http://${name}`))
  return { text, kind: 'domain', host, subdomains: star !== undefined }
}

/** A host as rules spell it: in lower case and ASCII, with no port and no final dot. */
export function hostOf({ hostname }: URL): string {
  return hostname.replace(/(?<!\.)\.+$/, '')
}

function malformed(text: string, advice: string): Error {
  return new Error(`Invalid permission rule ${JSON.stringify(text)}: ${advice}`)
}
