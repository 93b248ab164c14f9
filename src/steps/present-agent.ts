import type { Agent } from '../definitions/agent.ts'
import type { Catalog } from '../definitions/catalog.ts'
import { DefinitionError } from '../definitions/error.ts'

/** An agent as it is on disk now, or as it was stored if it has since been removed. */
export function presentAgent(catalog: Catalog, stored: Agent): Agent {
  try {
    return catalog.agent(stored.name)
  } catch (error) {
    if (error instanceof DefinitionError && error.code === 'agent_not_found') return stored
    throw error
  }
}
