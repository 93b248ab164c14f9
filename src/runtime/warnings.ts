// Mistakes that do not keep an agent from running, but that its author would want to know of.
import type { Agent, ListedAgent } from '../definitions/agent.ts'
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
      .map((name) => `There is no ${kind} named "${name}".${didYouMean(name, known[kind])}`)

  const misnamed = Object.values(agent.modes).flatMap((offer) => [
    ...unknown('tool', offer.tools, offer.disallowedTools),
    ...unknown('skill', offer.skills, offer.disallowedSkills, offer.autoLoadSkills),
    ...unknown('agent', offer.allowedAgents, offer.disallowedAgents),
    ...unknown('MCP server', offer.mcpServers),
  ])
  return [
    ...new Set([
      ...broken.values(),
      ...skills.problems.map(({ error }) => error),
      ...misnamed,
      ...deadRoutes(services, agent),
    ]),
  ]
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
