// The `mcpServers` setting, and the names that a server's tools go by.
import { createHash } from 'node:crypto'
import { type Static, Type } from 'typebox'
import { merge } from './merge.ts'
import { closed, seconds } from './schema.ts'

function text(description: string) {
  return Type.Optional(Type.String({ description, minLength: 1 }))
}

function texts(description: string) {
  return Type.Optional(Type.Record(Type.String(), Type.String(), { description }))
}

/** Every key is optional, since a layer may add to an entry that a lower one began. */
export const McpServer = closed({
  type: Type.Optional(
    Type.Enum(['stdio', 'http', 'sse'], { description: 'By default http with a url, else stdio.' }),
  ),
  command: text('The program of a stdio server.'),
  args: Type.Optional(Type.Array(Type.String(), { description: "The program's arguments." })),
  env: texts('Variables for the program. Credentials reach it only through here.'),
  cwd: text('Where the program runs, relative to the project.'),
  url: text('The address of an http or sse server.'),
  headers: texts('Sent with every request to the url.'),
  timeoutSeconds: Type.Optional(seconds('Seconds that one call may take; 1800 by default.')),
  alwaysLoad: Type.Optional(
    Type.Boolean({ description: "Put the tools' schemas in every request." }),
  ),
})

/** As written, variables and all: one that is not set must break only its own server. */
export type McpServer = Static<typeof McpServer>
export type McpEntries = Record<string, McpServer>

/** An entry that points elsewhere inherits nothing: the credentials were for the old server. */
export function layerMcpServers(lower: McpEntries = {}, upper: McpEntries = {}): McpEntries {
  const kept = Object.entries(lower).filter(([name, { command, url }]) => {
    const own = upper[name]
    return (own?.command ?? command) === command && (own?.url ?? url) === url
  })
  return merge(Object.fromEntries(kept), upper)
}

/** What providers accept in a tool's name. */
const MAX_NAME = 64
const UNSAFE = /[^\w-]/gu
const HASH_LENGTH = 8

/** The longest prefix that leaves room for a hash. */
export const MAX_MCP_PREFIX = MAX_NAME - HASH_LENGTH - 1

/** Holds `__` only at its two seams, so no server's prefix begins with that of another. */
export function mcpPrefix(server: string): string {
  return `mcp__${server.replace(UNSAFE, '_').replace(/_+/g, '_').replace(/^_|_$/g, '') || 'server'}__`
}

/** Ends in a hash of the tool's own name if it would be too long, or if the plain one is `taken`. */
export function mcpToolName(server: string, tool: string, taken = false): string {
  const plain = mcpPrefix(server) + tool.replace(UNSAFE, '_')
  if (plain.length <= MAX_NAME && !taken) return plain
  const hash = createHash('sha256').update(tool).digest('hex').slice(0, HASH_LENGTH)
  return `${plain.slice(0, MAX_MCP_PREFIX)}_${hash}`
}
