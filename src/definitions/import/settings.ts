// settings.json and settings.local.json, each to its counterpart.
import { join, relative } from 'node:path'
import { isDeepStrictEqual } from 'node:util'
import { Type } from 'typebox'
import { brand } from '../brand.ts'
import { isObject, type JsonObject, keyName, walk } from '../json.ts'
import type { Project } from '../project.ts'
import { Reader } from '../reader.ts'
import { exists } from '../scaffold.ts'
import { conform } from '../schema.ts'
import type { SettingsLayer } from '../settings.ts'
import { literal } from '../variables.ts'
import { convertHooks } from './hooks.ts'
import { PermissionConverter } from './permissions.ts'
import { convertServers } from './servers.ts'
import type { Source } from './source.ts'

const texts = Type.Optional(Type.Array(Type.String()))
const ClaudePermissions = Type.Object({ deny: texts, ask: texts, allow: texts })
const ClaudeSettings = Type.Object({
  $schema: Type.Optional(Type.Unknown()),
  permissions: Type.Optional(ClaudePermissions),
  hooks: Type.Optional(Type.Unknown()),
  disableAllHooks: Type.Optional(Type.Boolean()),
  disabledMcpjsonServers: texts,
})

const SHARED = 'settings.json'
const LOCAL = 'settings.local.json'

export interface ConvertedSettings {
  /** By file name. */
  layers: Map<string, SettingsLayer>
  permissions: PermissionConverter
}

/** Throws if a file cannot be read: to go on would be to go on without its deny rules. */
export function convertSettings(source: Source, project: Project): ConvertedSettings {
  const files = [SHARED, LOCAL].map((name) => readClaudeSettings(source, name))
  const way = relative(project.root, source.root)
  const disabled = files.flatMap(({ theirs }) => theirs.disabledMcpjsonServers ?? [])
  const servers = convertServers(source, disabled, way)
  const permissions = new PermissionConverter(source, Object.keys(servers))
  const hooksOff = files.reduce((off, { theirs }) => theirs.disableAllHooks ?? off, false)

  const drafts = files.map(({ name, file, theirs }) => {
    if (hooksOff && theirs.hooks) source.skip(`${file}: hooks`, 'disableAllHooks is set')
    const written = hooksOff ? {} : (theirs.hooks ?? {})
    const { hooks, ask: guards } = convertHooks(written, file, { source, permissions, way })
    const { deny, ask } = permissions.restrictions(file, theirs.permissions ?? {})
    const restricted = { permissions: { deny: listed(deny), ask: listed([...ask, ...guards]) } }
    return { name, file, allow: theirs.permissions?.allow, layer: { ...restricted, hooks } }
  })
  // A file that exists is kept, so its counterpart's restrictions may not arrive.
  if (drafts.some(({ name, layer }) => lacking(project, name, layer).some(isRestriction))) {
    permissions.withholdAllows()
  }

  const layers = new Map<string, SettingsLayer>()
  for (const { name, file, layer, allow: theirs } of drafts) {
    const allow = listed(permissions.allows(file, theirs))
    const mcpServers = name === SHARED ? servers : {}
    const whole = { ...layer, permissions: { ...layer.permissions, allow }, mcpServers }
    for (const { key, value } of lacking(project, name, whole)) {
      const shown = key.startsWith('mcpServers') ? key : `${key} ${JSON.stringify(value)}`
      source.skip(shown, `${join(brand.folder, name)} exists; add this to it by hand`)
    }
    const filled = withoutEmpty(whole)
    if (Object.keys(filled).length > 0) layers.set(name, filled)
  }
  return { layers, permissions }
}

function readClaudeSettings(source: Source, name: string) {
  const file = join('.claude', name)
  const theirs = conform(ClaudeSettings, source.json(file) ?? {}, file)
  const others = [
    ...keysBeyond(theirs, ClaudeSettings.properties),
    ...keysBeyond(theirs.permissions ?? {}, ClaudePermissions.properties, 'permissions.'),
  ]
  for (const key of others) source.skip(`${file}: ${key}`, 'has no equivalent')
  return { name, file, theirs }
}

function keysBeyond(value: object, known: object, prefix = ''): string[] {
  return Object.keys(value).flatMap((key) => (Object.hasOwn(known, key) ? [] : prefix + key))
}

/** Each rule once. Our settings expand `${NAME}` in rules, and theirs do not. */
function listed(rules: string[]): string[] {
  return [...new Set(rules)].map(literal)
}

interface Entry {
  key: string
  value: unknown
}

/** The rules, hooks and servers of `layer` that the project's own file, if there is one, lacks. */
function lacking(project: Project, name: string, layer: object): Entry[] {
  const file = join(project.folder, name)
  if (!exists(file)) return []
  const present = entriesOf(new Reader().salvage(file))
  return entriesOf(layer).filter((entry) => !present.some((it) => isDeepStrictEqual(it, entry)))
}

function entriesOf(settings: unknown): Entry[] {
  return [...walk(settings)]
    .filter(([, path]) => path.length === (path[0] === 'mcpServers' ? 2 : 3))
    .map(([value, path]) => ({ key: keyName(path.slice(0, 2)), value }))
}

function isRestriction({ key }: Entry): boolean {
  return ['permissions.deny', 'permissions.ask', 'hooks.PreToolUse'].includes(key)
}

/** Leaves out empty sections, and the empty lists in them. */
function withoutEmpty(layer: JsonObject): SettingsLayer {
  const sections = Object.entries(layer).flatMap(([name, section]) => {
    const members = Object.entries(isObject(section) ? section : {})
    const filled = members.filter(([, value]) => !Array.isArray(value) || value.length > 0)
    return filled.length > 0 ? [[name, Object.fromEntries(filled)] as const] : []
  })
  return Object.fromEntries(sections)
}
