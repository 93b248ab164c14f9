import { join } from 'node:path'
import type { Logger } from 'pino'
import { MemoryFolder, type MemoryFiles } from '../context/memory/files.ts'
import { Memory } from '../context/memory/memory.ts'
import type { Catalog } from '../definitions/catalog.ts'
import { Depot } from '../definitions/depot.ts'
import type { Clock } from '../engine/clock.ts'
import { sortableIds } from '../engine/ids.ts'
import { ModelClient } from '../models/client.ts'
import { Guard } from '../policy/guard.ts'
import { Hosts } from '../steps/hosted/hosts.ts'
import type { Services } from '../steps/services.ts'
import { builtInTools } from '../tools/built-in.ts'
import { McpServers } from '../tools/mcp/servers.ts'
import { memoryTools } from '../tools/memory.ts'
import type { Keyring } from './keyring.ts'

export interface ServiceOptions {
  catalog: Catalog
  keyring: Keyring
  clock: Clock
  log: Logger
  /** Where memory is kept, if not in the project's folder. */
  memoryFiles?: MemoryFiles
  random(this: void): number
}

export function databaseOf(catalog: Catalog): string {
  return catalog.settings().storage.path ?? join(catalog.project.instance, 'data.db')
}

export function servicesFor({
  catalog,
  keyring,
  clock,
  random,
  log,
  memoryFiles,
}: ServiceOptions): Services {
  const { project } = catalog
  const memory = new Memory(memoryFiles ?? new MemoryFolder(project))
  const depot = new Depot(project, catalog.settings().cluster)
  // Providers are recorded beside MCP servers, so one sweep at the start ends the leftovers of both.
  const records = join(project.instance, 'mcp')
  return {
    catalog,
    memory,
    depot,
    random,
    log,
    models: new ModelClient(project.env),
    guard: new Guard({ project, database: databaseOf(catalog) }),
    tools: builtInTools,
    memoryTools: memoryTools(memory),
    mcp: new McpServers({
      project,
      folder: records,
      environment: () => keyring.environment(),
      log: (message) => log.warn(message),
    }),
    hosts: new Hosts(records, clock),
    ids: sortableIds(clock, random),
    secrets: () => keyring.secrets(),
    environment: () => keyring.environment(),
    spoolOf: (runId) => join(project.instance, 'spool', runId),
    attachmentsOf: (sessionId) => depot.folderOf('attachments', sessionId),
  }
}

export async function closeServices({ models, mcp, hosts }: Services): Promise<void> {
  await Promise.all([models.close(), mcp.close(), hosts.close()])
}
