import type { Logger } from 'pino'
import type { Memory } from '../context/memory/memory.ts'
import type { Catalog } from '../definitions/catalog.ts'
import type { Depot } from '../definitions/depot.ts'
import type { Ids } from '../engine/ids.ts'
import type { ModelClient } from '../models/client.ts'
import type { Guard } from '../policy/guard.ts'
import type { Secrets } from '../policy/secrets.ts'
import type { McpServers } from '../tools/mcp/servers.ts'
import type { Tool } from '../tools/tool.ts'
import type { Hosts } from './hosted/hosts.ts'
import type { Venue } from './venue.ts'

/** What the steps of every run share. */
export interface Services {
  catalog: Catalog
  models: ModelClient
  memory: Memory
  guard: Guard
  depot: Depot
  /** The built-in tools. */
  tools: Tool[]
  memoryTools: Tool[]
  mcp: McpServers
  hosts: Hosts
  venue?: Venue
  /** Set while the instance uses Ably. Resolves once Ably has the alert. */
  publishAlert?(alert: { id: string }): Promise<void>
  log: Logger
  ids: Ids
  random(): number
  /** Never throws, whatever state the settings are in. */
  secrets(): Secrets
  /** For child processes: ours, without the credentials. */
  environment(): Record<string, string>
  spoolOf(runId: string): string
  attachmentsOf(sessionId: string): string
}
