// The tools and skills that a run may use. They are read once for each advance, so an edit takes
// effect on the next run at the latest.
import { permits, type Agent, type ModeSettings } from '../definitions/agent.ts'
import { mcpPrefix } from '../definitions/mcp.ts'
import { nearest } from '../definitions/nearest.ts'
import type { Skill } from '../definitions/skill.ts'
import { teamTools } from '../tools/built-in.ts'
import { customTool } from '../tools/custom.ts'
import { resultRead } from '../tools/result-read.ts'
import { skill } from '../tools/skill.ts'
import { toolSearch } from '../tools/tool-search.ts'
import type { Tool } from '../tools/tool.ts'
import { webSearch } from '../tools/web/web-search.ts'
import type { Frame } from './frame.ts'
import type { Services } from './services.ts'
import { venueOf } from './venue.ts'

export interface Toolbox {
  tools: Map<string, Tool>
  /** Those whose schemas are left out of the request until `tool_search` loads them. */
  deferred: Set<string>
  /** Tools and servers that are defined but cannot be used, and why. */
  broken: Map<string, string>
}

const toolboxes = new WeakMap<object, Toolbox>()
const skillSets = new WeakMap<object, Skill[]>()

export async function toolboxOf(frame: Frame): Promise<Toolbox> {
  const toolbox = toolboxes.get(frame.context.run) ?? (await gather(frame))
  toolboxes.set(frame.context.run, toolbox)
  return toolbox
}

export function skillsOf({ context, services, agent, offer }: Frame): Skill[] {
  const skills =
    skillSets.get(context.run) ??
    services.catalog
      .skills(agent.folder)
      .skills.filter(
        ({ name }) =>
          permits(offer.skills, offer.disallowedSkills, name) ||
          offer.autoLoadSkills.includes(name),
      )
  skillSets.set(context.run, skills)
  return skills
}

async function gather(frame: Frame): Promise<Toolbox> {
  const { services, agent, offer } = frame
  const toolbox = localTools(services, agent)
  const { tools, deferred } = toolbox
  await addServers(toolbox, frame)

  const withheld = new Set<Tool>(offer.disallowedAgents.includes('*') ? teamTools : [])
  if (!agent.memory.enabled) for (const tool of services.memoryTools) withheld.add(tool)
  if (!skillsOf(frame).some(({ modelInvocable }) => modelInvocable)) withheld.add(skill)
  for (const [name, tool] of tools) {
    const offered = permits(offer.tools, offer.disallowedTools, name) && !withheld.has(tool)
    if (!offered && tool !== resultRead) tools.delete(name)
  }
  for (const tool of venueOf(frame)?.tools(frame.context) ?? []) {
    if (permits([], offer.disallowedTools, tool.name)) tools.set(tool.name, tool)
  }
  // A tool is deferred only if it can be found again, and the mode's own list does not ask for it.
  const named = offer.tools.filter((entry) => entry !== '*')
  for (const name of deferred) {
    const asked = named.length > 0 && permits(named, [], name)
    if (asked || !tools.has(name) || !tools.has(toolSearch.name)) deferred.delete(name)
  }
  if (deferred.size === 0) tools.delete(toolSearch.name)
  return toolbox
}

/** The built-in tools and the agent's custom ones, whatever its modes say. */
export function localTools(
  { catalog, tools: builtIn, memoryTools }: Services,
  agent: Agent,
): Toolbox {
  const search = webSearch(catalog.settings().webSearch)
  const custom = catalog.customTools(agent.folder)
  const all = [...builtIn, ...memoryTools, ...(search ? [search] : [])]
  const tools = new Map(all.map((tool) => [tool.name, tool]))
  const deferred = new Set<string>()
  const broken = new Map(custom.problems.map(({ name, error }) => [name, error]))
  for (const definition of custom.tools) {
    const { name, entry, alwaysLoad } = definition
    // Rules know these names, so nothing else may answer to one.
    if (tools.has(name) || name.startsWith('mcp__')) {
      broken.set(name, `${entry}: the name "${name}" is taken by a built-in or MCP tool`)
      continue
    }
    tools.set(name, customTool(definition))
    if (!alwaysLoad) deferred.add(name)
  }
  return { tools, deferred, broken }
}

async function addServers({ tools, deferred, broken }: Toolbox, frame: Frame): Promise<void> {
  const { services, offer, context } = frame
  const entries = services.catalog.settings().mcpServers
  const names = serversFor(offer, Object.keys(entries))
  if (names.length === 0) return
  const listing = await services.mcp.tools(entries, names, context.signal)
  const eager = names.filter((name) => entries[name]?.alwaysLoad).map(mcpPrefix)
  for (const tool of listing.tools) {
    tools.set(tool.name, tool)
    if (!eager.some((prefix) => tool.name.startsWith(prefix))) deferred.add(tool.name)
  }
  for (const { name, error } of listing.problems) broken.set(name, error)
}

/** A server is not started for an agent that may use none of its tools. */
function serversFor(
  { mcpServers, tools, disallowedTools }: ModeSettings,
  configured: string[],
): string[] {
  const mayMatch = (prefix: string) => (entry: string) =>
    entry.startsWith(prefix) || permits([entry], [], prefix)
  return configured.filter((name) => {
    const prefix = mcpPrefix(name)
    const wanted = tools.length === 0 || tools.some(mayMatch(prefix))
    return wanted && permits(mcpServers, [], name) && permits([], disallowedTools, prefix)
  })
}

/** For the model, when it calls something that it does not have. */
export function whyMissing({ tools, broken }: Toolbox, name: string): string {
  const [, problem] =
    [...broken].find(([key]) => key === name || name.startsWith(mcpPrefix(key))) ?? []
  if (problem) return `The tool ${name} cannot be used: ${problem}`
  return `You have no tool named "${name}".${didYouMean(name, tools.keys())}`
}

export function didYouMean(name: string, names: Iterable<string>): string {
  const near = nearest(name, names)
  return near ? ` Did you mean ${near}?` : ''
}
