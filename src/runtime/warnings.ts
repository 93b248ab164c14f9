// Mistakes that do not keep an agent from running, but that its author would want to know of.
import type { Agent, ListedAgent } from '../definitions/agent.ts'
import { triggersOf } from '../definitions/daemon.ts'
import { mcpPrefix } from '../definitions/mcp.ts'
import type { Permissions } from '../definitions/permissions.ts'
import { parseRule } from '../definitions/rules.ts'
import { expandKnown } from '../definitions/variables.ts'
import type { Services } from '../steps/services.ts'
import { didYouMean, localTools } from '../steps/toolbox.ts'

export function warningsAbout(services: Services, agent: Agent): string[] {
  const { catalog } = services
  const { tools, broken } = localTools(services, agent)
  const skills = catalog.skills(agent.folder)
  const known = {
    tool: [...tools.keys(), ...broken.keys(), 'web_search'],
    skill: [...skills.skills, ...skills.problems].map(({ name }) => name),
    agent: catalog.agents().map(({ name }) => name),
    'MCP server': Object.keys(catalog.settings().mcpServers),
  }
  const unknown = (kind: keyof typeof known, ...lists: string[][]) =>
    lists
      .flat()
      .filter(
        (name) => !name.endsWith('*') && !name.startsWith('mcp__') && !known[kind].includes(name),
      )
      .map((name) => unknownName(kind, name, known[kind]))

  const misnamed = Object.values(agent.modes).flatMap((offer) => [
    ...unknown('tool', offer.tools, offer.disallowedTools),
    ...unknown('skill', offer.skills, offer.disallowedSkills, offer.autoLoadSkills),
    ...unknown('agent', offer.allowedAgents, offer.disallowedAgents),
    ...unknown('MCP server', offer.mcpServers),
    ...deadRules(services, offer.permissions),
  ])
  const watched = agent.daemon ? triggersOf(agent.daemon).flatMap((it) => it.agent ?? []) : []
  return [
    ...new Set([
      ...broken.values(),
      ...skills.problems.map(({ error }) => error),
      ...misnamed,
      ...unknown('agent', watched),
      ...deadRoutes(services, agent),
    ]),
  ]
}

export function unknownName(kind: string, name: string, known: string[]): string {
  return `There is no ${kind} named "${name}".${didYouMean(name, known)}`
}

/** Tools that only some runs have: with a setting, in a channel, or with a provider. */
const OCCASIONAL = ['web_search', 'channel', 'provider_tool']

/** Of any agent, since a rule also binds the runs that its own starts. MCP's are not among them. */
export function toolNames(services: Services): string[] {
  const names = services.catalog.agents().flatMap((listed) => {
    if ('error' in listed) return []
    const { tools, broken } = localTools(services, listed.agent)
    return [...tools.keys(), ...broken.keys()]
  })
  return [...new Set([...names, ...OCCASIONAL])]
}

/** A deny rule with a slip in its tool's name looks like safety, and gives none. */
export function deadRules(services: Services, { deny, ask }: Permissions): string[] {
  const serverIn = (name: string) => name.split('__')[1] ?? ''
  const servers = Object.keys(services.catalog.settings().mcpServers).map(mcpPrefix).map(serverIn)
  function problemWith(name: string): string | undefined {
    if (services.tools.some((tool) => tool.name === name)) return undefined
    if (!name.startsWith('mcp__')) {
      const tools = toolNames(services)
      return tools.includes(name) ? undefined : unknownName('tool', name, tools)
    }
    // A hosted agent has servers of its own, so only a near miss of one of ours is a mistake.
    const server = serverIn(name)
    const isSlip = !servers.includes(server) && didYouMean(server, servers) !== ''
    return isSlip ? unknownName('MCP server', server, servers) : undefined
  }
  return [...deny, ...ask].map(parseRule).flatMap((rule) => {
    const name = rule.kind === 'tool' ? rule.tool : rule.kind === 'server' && rule.prefix
    const problem = name && problemWith(name)
    return problem ? `The rule ${rule.text} matches nothing. ${problem}` : []
  })
}

/** Better found now than at the first incident. An address is not quoted, since it may hold a token. */
function deadRoutes({ catalog }: Services, { daemon }: Agent): string[] {
  return (daemon?.alerts ?? []).flatMap(({ type, url = '', agent }, index) => {
    const address = expandKnown(url, catalog.project.env)
    const takesTasks = (it: ListedAgent) =>
      it.name === agent && 'agent' in it && it.agent.modes.task
    const problem = {
      log: undefined,
      webhook: /^https?:\/\/(?!.*\$\{)/.test(address)
        ? undefined
        : 'its url is no http(s) URL, or names a variable that is not set',
      agent:
        type === 'agent' && !catalog.agents().some(takesTasks)
          ? `no agent "${agent}" takes tasks`
          : undefined,
      ably: catalog.settings().ably.enabled ? undefined : 'ably is not enabled in the settings',
    }[type]
    return problem ? `alerts[${index}] cannot be delivered: ${problem}.` : []
  })
}
