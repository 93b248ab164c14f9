// Claude Code's permission rules in our words. Where no rule of ours means the same, a grant may
// come out narrower and a restriction wider, never the reverse.
import { mcpToolName } from './mcp.ts'
import { CLAUDE_TOOLS, parseRule, READING_TOOLS, WRITING_TOOLS } from './rules.ts'

/** One tool calls on an agent there. Here, forbidding only that one would leave three ways round. */
const AGENT_TOOLS = ['agent_spawn', 'agent_message', 'agent_send', 'task_create']

export interface ClaudeRule {
  name: string
  /** Our name for the tool. Undefined if it has none. */
  tool: string | undefined
  /** With its brackets. Undefined if the rule covers every call. */
  spec: string | undefined
}

/** Rules that already use our names are understood too. */
export function splitRule(text: string): ClaudeRule {
  const [, name = '', brackets = ''] = /^([^\s(]*)\s*(.*)$/s.exec(text.trim()) ?? []
  const tool = toolCalled(name)
  // As a path, a star means the files of the project rather than all.
  const takesPath = tool !== undefined && [...READING_TOOLS, ...WRITING_TOOLS].includes(tool)
  const whole = brackets === '' || (brackets === '(*)' && !takesPath)
  return { name, tool, spec: whole ? undefined : brackets }
}

function toolCalled(name: string): string | undefined {
  const [, server, tool] = /^mcp__(.+?)__(.+)$/s.exec(name) ?? []
  if (server && tool && !tool.includes('*')) return mcpToolName(server, tool)
  return CLAUDE_TOOLS.get(name) ?? (/^[a-z]/.test(name) ? name : undefined)
}

/** Our rule for an allow: one, or none. */
export function granting(text: string): string[] {
  const { tool, spec = '' } = splitRule(text)
  return tool === undefined ? [] : valid([tool + spec])
}

/** Our rules for a deny or an ask. None if it cannot be said. */
export function restricting(text: string): string[] {
  const { tool, spec } = splitRule(text)
  if (tool === undefined) return []
  if (spec === undefined) return valid(withEquivalents(tool))
  return valid([(READING_TOOLS.includes(tool) ? 'read_file' : tool) + spec])
}

/** The tools to restrict, so that what `tool` does cannot be done. */
export function withEquivalents(tool: string): string[] {
  return tool === 'agent_spawn' ? AGENT_TOOLS : [tool]
}

function valid(rules: string[]): string[] {
  try {
    return rules.map((rule) => parseRule(rule).text)
  } catch {
    return []
  }
}
