// .mcp.json.
import { isObject } from '../json.ts'
import { type McpEntries, McpServer } from '../mcp.ts'
import { conform } from '../schema.ts'
import type { Source } from './source.ts'

const FILE = '.mcp.json'

/** `way` leads from the project's root to the imported folder, where a server's files are. */
export function convertServers(source: Source, disabled: string[], way: string): McpEntries {
  const written = source.attempt(FILE, () => source.json(FILE)) ?? {}
  const entries = Object.entries(isObject(written.mcpServers) ? written.mcpServers : written)

  const servers = new Map<string, McpServer>()
  for (const [name, entry] of entries.filter(([key]) => key !== '$schema')) {
    const what = `${FILE}: ${name}`
    if (!isObject(entry) || !(entry.command || entry.url)) {
      source.skip(what, 'it has neither a command nor a url')
    } else if (entry.disabled === true || disabled.includes(name)) {
      source.skip(what, 'it is disabled')
    } else {
      const members = Object.entries(entry).filter(([key]) => {
        const known = Object.hasOwn(McpServer.properties, key)
        if (!known && key !== 'disabled') source.skip(`${what}.${key}`, 'has no equivalent')
        return known
      })
      const ours = {
        ...(way && entry.command !== undefined && { cwd: way }),
        ...Object.fromEntries(members),
        ...(entry.type === 'streamable-http' && { type: 'http' }),
      }
      // A server starts in the imported folder, and is given no such variable.
      const text = JSON.stringify(ours).replace(
        /\$\{CLAUDE_PROJECT_DIR(:-(?:(?!\$\{CLAUDE)[^}"])*)?\}/g,
        '.',
      )
      const server = source.attempt(what, () => conform(McpServer, JSON.parse(text), what))
      if (server) servers.set(name, server as McpServer)
    }
  }
  return Object.fromEntries(servers)
}
