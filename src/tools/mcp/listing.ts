// Turns what a server lists into tools.
import { setImmediate as nextTurn } from 'node:timers/promises'
import { messageOf } from '../../definitions/error.ts'
import { isObject, type JsonObject } from '../../definitions/json.ts'
import { mcpPrefix, mcpToolName } from '../../definitions/mcp.ts'
import { validator } from '../../definitions/validation.ts'
import type { Tool } from '../tool.ts'
import type { Outcome } from './connection.ts'
import { present } from './output.ts'

/** `name` is that of a server, or of one tool as the model would know it. */
interface Problem {
  name: string
  error: string
}

export interface Listing {
  tools: Tool[]
  problems: Problem[]
}

/** Calls a tool by the server's own name for it. */
export type Invoke = (tool: string, args: unknown, signal: AbortSignal) => Promise<Outcome>

/** What each tool was made from. One that is listed again unchanged stays the same object. */
const sources = new WeakMap<Tool, string>()

/** Sorted by name, so that the order of a request's tools does not depend on the server's. */
export async function toListing(
  server: string,
  listed: unknown[],
  previous: Tool[],
  invoke: Invoke,
): Promise<Listing> {
  const known = new Map(previous.map((tool) => [tool.name, tool]))
  const listing: Listing = { tools: [], problems: [] }
  for (const [name, definition] of named(server, listed)) {
    try {
      const source = JSON.stringify(definition)
      let tool = known.get(name)
      if (!tool || sources.get(tool) !== source) {
        // Compiling hundreds of schemas in one go would hold up every run.
        await nextTurn()
        tool = toTool(name, definition, invoke)
        sources.set(tool, source)
      }
      listing.tools.push(tool)
    } catch (error) {
      listing.problems.push({ name, error: messageOf(error) })
    }
  }
  return listing
}

/** A name that is safe as it stands is never given to another tool, so a rule for it holds. */
function named(server: string, listed: unknown[]): [string, JsonObject][] {
  const byOwnName = new Map<string, JsonObject>()
  for (const it of listed) {
    if (isObject(it) && typeof it.name === 'string' && it.name) byOwnName.set(it.name, it)
  }
  const isAltered = (own: string) => Number(mcpToolName(server, own) !== mcpPrefix(server) + own)
  const inTurn = sorted(byOwnName).sort(([a], [b]) => isAltered(a) - isAltered(b))

  const byName = new Map<string, JsonObject>()
  for (const [own, definition] of inTurn) {
    const name = mcpToolName(server, own, byName.has(mcpToolName(server, own)))
    if (!byName.has(name)) byName.set(name, definition)
  }
  return sorted(byName)
}

function sorted<T>(map: Map<string, T>): [string, T][] {
  return [...map].sort(([a], [b]) => (a < b ? -1 : 1))
}

function toTool(name: string, definition: JsonObject, invoke: Invoke): Tool {
  const { description, title, annotations, execution, inputSchema } = definition
  if (isObject(execution) && execution.taskSupport === 'required') {
    throw new Error('it runs only as an MCP task, which is not supported')
  }
  const own = String(definition.name)
  const isReadOnly = isObject(annotations) && annotations.readOnlyHint === true
  const replay = isReadOnly ? 'repeat' : 'once'
  return {
    name,
    description: [description, title].find((it) => typeof it === 'string') ?? own,
    parameters: parametersOf(inputSchema ?? {}),
    replay,
    access: () => ({ kind: 'plain', asks: !isReadOnly }),
    async run(args, { signal }) {
      const outcome = await invoke(own, args, signal)
      const isWorthRepeating = outcome.kind === 'stale' || (outcome.kind === 'lost' && isReadOnly)
      return present(isWorthRepeating ? await invoke(own, args, signal) : outcome, replay)
    },
  }
}

/** Providers refuse a whole request over parameters that lack `type` or `properties`. */
function parametersOf(schema: unknown): object {
  if (!isObject(schema) || (schema.type ?? 'object') !== 'object') {
    throw new Error('its input schema does not describe an object')
  }
  const parameters = { ...schema, type: 'object', properties: schema.properties ?? {} }
  validator(parameters)
  return parameters
}
