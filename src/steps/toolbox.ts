// The tools that a run may call.
import { permits, type Agent, type ModeSettings } from '../definitions/agent.ts'
import { nearest } from '../definitions/validation.ts'
import { teamTools } from '../tools/built-in.ts'
import { customTool } from '../tools/custom.ts'
import { resultRead } from '../tools/result-read.ts'
import type { Tool } from '../tools/tool.ts'
import type { Frame } from './frame.ts'
import type { Services } from './services.ts'

export interface Toolbox {
  tools: Map<string, Tool>
  /** Tools that are defined but cannot be used, and why. */
  broken: Map<string, string>
}

const toolboxes = new WeakMap<object, Toolbox>()

/** Read once for each advance, so an edit to a tool takes effect on the next run at the latest. */
export async function toolboxOf({ context, services, agent, offer }: Frame): Promise<Toolbox> {
  const toolbox = toolboxes.get(context.run) ?? toolboxFor(services, agent, offer)
  toolboxes.set(context.run, toolbox)
  return toolbox
}

function toolboxFor(services: Services, agent: Agent, offer: ModeSettings): Toolbox {
  const custom = services.catalog.customTools(agent.folder)
  const broken = new Map(custom.problems.map(({ name, error }) => [name, error]))
  const tools = new Map(services.tools.map((tool) => [tool.name, tool]))
  for (const definition of custom.tools) {
    // Rules know the built-in tools by name, so nothing else may answer to one.
    if (!tools.has(definition.name)) tools.set(definition.name, customTool(definition))
    else broken.set(definition.name, `${definition.entry}: a built-in tool has this name`)
  }

  const alone = offer.disallowedAgents.includes('*')
  for (const [name, tool] of tools) {
    const offered =
      permits(offer.tools, offer.disallowedTools, name) &&
      !(alone && teamTools.includes(tool)) &&
      (agent.memory.enabled || !(name.startsWith('memory_') && services.tools.includes(tool)))
    if (!offered && tool !== resultRead) tools.delete(name)
  }
  return { tools, broken }
}

/** For the model, when it calls something that it does not have. */
export function whyMissing({ tools, broken }: Toolbox, name: string): string {
  if (broken.has(name)) return `The tool ${name} cannot be used: ${broken.get(name)}`
  return `You have no tool named "${name}".${hint(name, tools)}`
}

/** Mistakes that do not keep an agent from running, but that its author would want to know of. */
export function toolWarnings(services: Services, agent: Agent, offer: ModeSettings): string[] {
  const everything = { ...offer, tools: [], disallowedTools: [], disallowedAgents: [] }
  const { tools, broken } = toolboxFor(
    services,
    { ...agent, memory: { ...agent.memory, enabled: true } },
    everything,
  )
  const unknown = [...offer.tools, ...offer.disallowedTools].filter(
    (name) =>
      !name.endsWith('*') && !name.startsWith('mcp__') && !tools.has(name) && !broken.has(name),
  )
  return [
    ...broken.values(),
    ...unknown.map((name) => `There is no tool named "${name}".${hint(name, tools)}`),
  ]
}

function hint(name: string, tools: Toolbox['tools']): string {
  const near = nearest(name, tools.keys())
  return near ? ` Did you mean ${near}?` : ''
}
