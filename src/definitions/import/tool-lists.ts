// An agent's tools. Here an empty list means all, so a list that comes out empty must become its
// opposite; and only one list of a pair may be filled, so the one is subtracted from the other.
import type { ModeSettings } from '../agent-file.ts'
import { permits } from '../agent.ts'
import { splitRule, withEquivalents } from '../claude-rules.ts'
import { CLAUDE_TOOLS } from '../rules.ts'

type ToolLists = Partial<Pick<ModeSettings, 'tools' | 'disallowedTools' | 'allowedAgents'>>

/** `wanted` is undefined for all tools. `removed` holds whole tools, with no brackets. */
export function convertToolLists(
  wanted: string[] | undefined,
  removed: string[],
  skip: (entry: string, why: string) => void,
): ToolLists {
  const disallowed = [
    ...new Set(removed.flatMap((it) => listed(it) ?? []).flatMap(withEquivalents)),
  ]
  if (wanted === undefined || wanted.includes('*')) {
    return disallowed.length > 0 ? { disallowedTools: disallowed } : {}
  }

  const tools = new Set<string>()
  const agents: string[] = []
  for (const entry of wanted) {
    const tool = listed(entry)
    const { spec } = splitRule(entry)
    const callees = tool === 'agent_spawn' ? (spec?.match(/[^\s,()]+/g) ?? []) : []
    if (tool === undefined) skip(entry, 'there is no such tool')
    else if (!permits([], disallowed, tool)) continue
    else if (spec !== undefined && callees.length === 0) {
      skip(entry, `a list gives a tool whole; add ${tool} to it if you want that`)
    } else if (disallowed.some((name) => permits([tool], [], name))) {
      skip(entry, 'it would include a disallowed tool')
    } else {
      tools.add(tool)
      agents.push(...callees)
    }
  }
  if (tools.size === 0) return { disallowedTools: ['*'] }
  return { tools: [...tools], ...(agents.length > 0 && { allowedAgents: agents }) }
}

/** As a mode lists it. */
function listed(entry: string): string | undefined {
  const { name, tool = '' } = splitRule(entry)
  if (name === '*') return name
  if (/^mcp__[\w.-]*\*?$/.test(tool)) return /^mcp__(?!.*(__|\*))/.test(tool) ? `${tool}__*` : tool
  const typed = name.toLowerCase()
  return [...CLAUDE_TOOLS].find(([theirs]) => theirs.toLowerCase() === typed)?.[1]
}
