// settings.json. A new key needs only its entry in the schema: the type, the validation, the
// defaults and the published schema all follow from that.
import { type Static, Type } from 'typebox'
import { brand, variable } from './brand.ts'
import { budget } from './budget.ts'
import { ClusterSettings } from './cluster.ts'
import { invalid } from './error.ts'
import { checkDialects, checkMatchers, Hooks } from './hooks.ts'
import { keyName, type KeyPath } from './json.ts'
import { layerMcpServers, type McpEntries, McpServer } from './mcp.ts'
import { merge } from './merge.ts'
import { layerModels, type ModelEntries, ModelEntry } from './model-entry.ts'
import { checkRules, Permissions } from './permissions.ts'
import { type Project, resolvePath } from './project.ts'
import type { Reader } from './reader.ts'
import { AblySettings, HubSettings } from './remote.ts'
import {
  closed,
  conform,
  schemaKey,
  section,
  strings,
  withDefaults,
  type Written,
} from './schema.ts'
import { expand, expandKnown } from './variables.ts'
import { layerWebSearch, WebSearch } from './web-search.ts'

function count(description: string, standard: number, minimum = 1) {
  return Type.Integer({ description, default: standard, minimum })
}

export const Settings = closed(
  {
    ...schemaKey,
    server: section('Where the API listens, and whom it answers.', {
      host: Type.String({ description: 'The address.', default: '127.0.0.1', minLength: 1 }),
      port: Type.Integer({
        description: '0 picks one.',
        default: 5050,
        minimum: 0,
        maximum: 65535,
      }),
      allowedHosts: strings('Host headers to accept beside the local ones.'),
      allowedOrigins: strings('Origins of web pages that may call the API.'),
      secret: Type.Optional(
        Type.String({ description: 'Replaces the generated API secret.', minLength: 1 }),
      ),
    }),
    models: Type.Record(Type.String(), ModelEntry, {
      description: 'Models by name. Every entry inherits from main.',
      default: {},
    }),
    retry: section('What happens when a model call fails.', {
      maxAttempts: count('Attempts at one call.', 6),
      initialDelayMs: count('The first pause between attempts.', 1000, 0),
      maxDelayMs: count('The longest pause between attempts.', 60_000, 0),
      onExhausted: Type.Enum(['wait', 'fail'], {
        description: 'Whether a run that is out of attempts waits to be resumed, or fails.',
        default: 'wait',
      }),
    }),
    context: section("How a transcript is kept within the model's window.", {
      compactAt: Type.Number({
        description: 'The share of the window at which the transcript is summarised.',
        default: 0.85,
        exclusiveMinimum: 0,
        maximum: 1,
      }),
      masking: Type.Boolean({ description: 'Hide old tool results.', default: true }),
      keepIterations: count('Recent iterations whose results are never masked.', 10, 0),
      maxToolResultChars: count('A longer result is shown as its head and tail.', 30_000),
    }),
    concurrency: count('Runs executing at once. Waiting runs do not count.', 64),
    dailyBudget: budget('What the whole instance may spend in a day.'),
    permissions: Permissions,
    hooks: Hooks,
    mcpServers: Type.Record(Type.String(), McpServer, {
      description: 'MCP servers by name.',
      default: {},
    }),
    webSearch: WebSearch,
    retention: section('How long ended work is kept before it moves to the archive.', {
      sessionDays: count('Chats, since their last turn.', 90),
      taskDays: count('Tasks and sub-agents.', 30),
      tickDays: count("Daemons' ticks.", 7),
    }),
    storage: section('Where state is kept.', {
      path: Type.Optional(
        Type.String({ description: 'The database file, relative to the project.', minLength: 1 }),
      ),
    }),
    ably: AblySettings,
    hub: HubSettings,
    cluster: ClusterSettings,
  },
  { title: `${brand.product} settings` },
)

/**
 * `models` and `mcpServers` are as written, variables and all: `Catalog.model` gives an entry that
 * can be called. In `webSearch` and `ably.key`, only the variables that are not set are left as
 * written.
 */
export type Settings = Static<typeof Settings>

/** What one file, or the command line, says. */
export type SettingsLayer = Written<Settings>

/** A service's variables are needed only when it is used, and a hook's are the shell's to expand. */
function expandsLater(path: KeyPath): boolean {
  const isService = path[0] === 'models' || path[0] === 'mcpServers' || path[0] === 'webSearch'
  return (
    isService || keyName(path) === 'ably.key' || (path[0] === 'hooks' && path.at(-1) === 'command')
  )
}

export function readSettings(reader: Reader, file: string, env: NodeJS.ProcessEnv): SettingsLayer {
  function unset(name: string, path: KeyPath): never {
    throw invalid(file, `${keyName(path)} needs the variable ${name}, which is not set`)
  }
  return checkLayer(expand(reader.json(file) ?? {}, env, unset, expandsLater), file)
}

export function checkLayer(value: unknown, source: string): SettingsLayer {
  const layer = conform(Settings, value, source)
  checkRules(layer.permissions, source, 'permissions')
  checkMatchers(layer.hooks, source)
  checkDialects(layer.hooks, source)
  return layer
}

export function modelsOf(layer: SettingsLayer): ModelEntries {
  // Nothing in a model entry has a default, so a valid one is whole as written.
  return (layer.models ?? {}) as ModelEntries
}

/** Layers go from the lowest to the highest. */
export function mergeSettings(layers: SettingsLayer[], { root, env }: Project): Settings {
  const merged = layers.reduce<SettingsLayer>(
    (lower, upper) => ({
      ...merge(lower, upper),
      models: layerModels(modelsOf(lower), modelsOf(upper), env),
      permissions: merge(lower.permissions, upper.permissions, 'add'),
      hooks: merge(lower.hooks, upper.hooks, 'add'),
      mcpServers: layerMcpServers(lower.mcpServers as McpEntries, upper.mcpServers as McpEntries),
      webSearch: layerWebSearch(lower.webSearch, upper.webSearch),
    }),
    {},
  )
  const settings = withDefaults(Settings, merged)
  const { server, storage, webSearch, ably } = settings
  const secret = env[variable('SECRET')]
  if (secret) server.secret = secret
  if (storage.path) storage.path = resolvePath(root, storage.path, env)
  webSearch.url &&= expandKnown(webSearch.url, env)
  webSearch.api_key &&= expandKnown(webSearch.api_key, env)
  ably.key &&= expandKnown(ably.key, env)
  return settings
}
