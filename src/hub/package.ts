// What a package is called. Its name becomes a folder's, so it is checked wherever it comes from.
import { type Static, Type } from 'typebox'
import { HubError } from './error.ts'

/** Each kind, and the file by which its folder is known. */
export const KINDS = { agents: 'AGENT.md', skills: 'SKILL.md', tools: 'tool.json' }
export type Kind = keyof typeof KINDS

/** Says which release an installed package is. */
export const VERSION_FILE = 'version.json'

export interface PackageName {
  kind: Kind
  name: string
}

const NAME = /^[A-Za-z0-9][\w.-]{0,63}$/
const VERSION = /^(0|[1-9]\d{0,8})(\.(0|[1-9]\d{0,8})){2}$/

export const Release = Type.Object({
  version: Type.String({ pattern: VERSION.source }),
  sha256: Type.String({ pattern: '^[0-9a-f]{64}$' }),
  publisher: Type.String(),
  publishedAt: Type.String(),
})
export type Release = Static<typeof Release>

export function packageName(kind: string, name: string): PackageName {
  if (!Object.hasOwn(KINDS, kind)) {
    const kinds = Object.keys(KINDS).join(', ')
    throw new HubError('invalid_request', `A package is <kind>/<name>. The kinds are ${kinds}.`)
  }
  if (NAME.test(name)) return { kind: kind as Kind, name }
  throw new HubError(
    'invalid_request',
    `"${name}" cannot name a package: use up to 64 letters, digits, dots, _ and -.`,
  )
}

export function checkVersion(version: string): string {
  if (VERSION.test(version)) return version
  throw new HubError('invalid_request', `"${version}" is not a version such as 1.2.0.`)
}

/** `<kind>/<name>[@version]` */
export function parseReference(text: string): PackageName & { version?: string } {
  const [, kind = '', name = '', version = 'latest'] = /^(.*?)\/(.*?)(?:@(.*))?$/s.exec(text) ?? []
  const named = packageName(kind, name)
  return version === 'latest' ? named : { ...named, version: checkVersion(version) }
}

export function labelOf({ kind, name }: PackageName, version?: string): string {
  return `${kind}/${name}${version ? `@${version}` : ''}`
}

export const highestFirst = (a: Release, b: Release) =>
  b.version.localeCompare(a.version, 'en', { numeric: true })

export function nextPatch(latest: string | undefined): string {
  return latest?.replace(/\d+$/, (patch) => String(Number(patch) + 1)) ?? '1.0.0'
}
