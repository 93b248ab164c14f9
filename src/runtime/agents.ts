import type { ListedAgent } from '../definitions/agent.ts'
import type { DaemonSettings } from '../definitions/daemon.ts'
import { DefinitionError } from '../definitions/error.ts'
import { DEFAULT_LIMIT, pageOf } from './paging.ts'
import type { Runtime } from './runtime.ts'
import type { AgentView, Page } from './views.ts'
import { warningsAbout } from './warnings.ts'

/** By name. A broken agent is listed with its error. */
export function listAgents(
  runtime: Runtime,
  query: { cursor?: string; limit?: number },
): Page<AgentView> {
  const { cursor = '', limit = DEFAULT_LIMIT } = query
  const listed = runtime.services.catalog
    .agents()
    .filter(({ name }) => name > cursor)
    .sort((a, b) => (a.name < b.name ? -1 : 1))
  const page = pageOf(listed, limit, ({ name }) => name)
  return { ...page, items: page.items.map((item) => agentView(runtime, item)) }
}

export function getAgent(runtime: Runtime, name: string): AgentView {
  try {
    return agentView(runtime, { name, agent: runtime.services.catalog.agent(name) })
  } catch (error) {
    if (!(error instanceof DefinitionError && error.code === 'invalid_definition')) throw error
    return agentView(runtime, { name, error: error.message })
  }
}

function agentView(runtime: Runtime, listed: ListedAgent): AgentView {
  if ('error' in listed) return { ...listed, description: '', modes: {}, warnings: [] }
  const { name, description, source, folder, model } = listed.agent
  const modes = Object.fromEntries(
    Object.entries(listed.agent.modes).map(([mode, offer]) => [mode, shown(offer)]),
  )
  const warnings = warningsAbout(runtime.services, listed.agent)
  return { name, description, source, folder, model, modes, error: null, warnings }
}

/** A webhook's address and headers are often its credentials. */
function shown(offer: object): Record<string, unknown> {
  const { alerts } = offer as Partial<DaemonSettings>
  return { ...offer, alerts: alerts?.map(({ type, agent }) => ({ type, agent })) }
}
