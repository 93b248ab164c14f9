// Matches paths against rules in gitignore syntax.
import { homedir } from 'node:os'
import { join } from 'node:path'
import ignore, { type Ignore } from 'ignore'
import { LRUCache } from 'lru-cache'
import type { PathBase, Rule } from '../definitions/rules.ts'
import { below, BRIEFLY, fold, locateConfigured, locateIn, type Place } from './places.ts'

export type PathRule = Extract<Rule, { kind: 'path' }>

export interface Folders {
  project: string
  workspace: string
}

/** The rule that covers one name of a file, if any does. */
export type Matcher = (name: string, isFolder: boolean) => PathRule | undefined

/**
 * The path rules of one list for one kind of access.
 *
 * Rules that restrict are read widely: in any case, in the workspace as in the project, at any depth
 * of the whole disk if they name no folder, and wherever the folder that they name is linked to.
 * Rules that grant are read as written.
 */
export class PathRules {
  readonly #rules: PathRule[]
  readonly #restricts: boolean
  readonly #anchored: Record<PathBase, Patterns>
  readonly #floating: Patterns
  readonly #linked = new LRUCache<string, Patterns>(BRIEFLY)

  constructor(rules: PathRule[], purpose: 'restrict' | 'grant') {
    this.#rules = rules
    this.#restricts = purpose === 'restrict'
    const compile = (keep: (rule: PathRule) => boolean): Patterns =>
      new Patterns(rules.filter(keep).map((rule) => [this.#spell(rule.pattern), rule]))
    const anchored = (base: PathBase): Patterns =>
      compile((rule) => rule.base === base && !floats(rule))
    this.#anchored = {
      root: anchored('root'),
      home: anchored('home'),
      project: anchored('project'),
    }
    this.#floating = compile(floats)
  }

  get size(): number {
    return this.#rules.length
  }

  /** A matcher remembers every path that it sees, so it should last for one call only. */
  matcher(folders: Folders): Matcher {
    if (this.#rules.length === 0) return () => undefined
    const namesOf = (...paths: string[]): string[] => [
      ...new Set(
        paths.flatMap((path) => locateConfigured(path).names.map((name) => this.#spell(name))),
      ),
    ]
    const both = namesOf(folders.project, folders.workspace)
    const floating = this.#floating.matcher()
    const scopes: [string[], Matcher][] = [
      [this.#restricts ? both : namesOf(folders.project), this.#anchored.project.matcher()],
      [both, floating],
      [namesOf(homedir()), this.#anchored.home.matcher()],
      [['/'], this.#anchored.root.matcher()],
    ]
    if (this.#restricts) scopes.push([['/'], this.#throughLinks(folders).matcher()])

    return (name, isFolder) => {
      const path = this.#spell(name)
      for (const [bases, match] of scopes) {
        for (const base of bases) {
          const inner = below(base, path)
          const rule = inner === undefined ? undefined : match(inner, isFolder)
          if (rule) return rule
        }
      }
      // Not for paths inside: a rule about `build` must not cover a project that lives in /build.
      const outside = this.#restricts && both.every((base) => below(base, path) === undefined)
      return outside ? floating(path.slice(1), isFolder) : undefined
    }
  }

  /** Whether a rule spells out this very path: no wildcard, and not merely a folder above it. */
  names(path: string, { project }: Folders): boolean {
    return this.#rules.some(({ base, pattern }) => {
      const { literal, rest } = splitAtWildcard(pattern)
      if (rest !== '' || !path.endsWith(literal.at(-1) ?? '')) return false
      const folder = locateConfigured(folderOf(base, project))
      return folder.names.some((name) => join(name, ...literal) === path)
    })
  }

  #spell(path: string): string {
    return this.#restricts ? fold(path) : path
  }

  /** The same rules from the root, for those whose fixed part passes through a link. */
  #throughLinks({ project, workspace }: Folders): Patterns {
    const key = `${project}\0${workspace}`
    const known = this.#linked.get(key)
    if (known) return known

    const lines: [string, PathRule][] = []
    for (const rule of this.#rules) {
      const { literal, rest } = splitAtWildcard(rule.pattern)
      for (const folder of new Set([
        folderOf(rule.base, project),
        folderOf(rule.base, workspace),
      ])) {
        const base = locateConfigured(folder)
        const { real } = literal.reduce<Place>(locateIn, base)
        if (real !== join(base.real, ...literal)) lines.push([fold(escape(real) + rest), rule])
      }
    }
    const patterns = new Patterns(lines)
    this.#linked.set(key, patterns)
    return patterns
  }
}

/** The spec of a rule that names exactly this path, if one can be written. */
export function specFor(path: string, project: string): string | undefined {
  if (/[\r\n]|\s$/.test(path)) return undefined
  const inner = locateConfigured(project)
    .names.map((name) => below(name, path))
    .find(Boolean)
  return escape(inner ? `./${inner}` : `/${path}`)
}

/** Gitignore lines that share a folder, each standing for a rule. */
class Patterns {
  readonly #compiled: Ignore = ignore({ ignorecase: false })
  readonly #rules = new Map<string, PathRule>()

  constructor(lines: [string, PathRule][]) {
    for (const [pattern, rule] of lines) {
      this.#rules.set(pattern, rule)
      // Who may read all that is in a folder may list and search it, and who may not, may not.
      if (/.\/\*\*$/.test(pattern)) this.#rules.set(pattern.slice(0, -2), rule)
    }
    this.#compiled.add([...this.#rules.keys()].map((pattern) => ({ pattern, mark: pattern })))
  }

  matcher(): Matcher {
    if (this.#rules.size === 0) return () => undefined
    // `ignore` caches answers without bound. A copy shares the compiled patterns but not that cache.
    const copy = ignore({ ignorecase: false }).add(this.#compiled)
    return (inner, isFolder) => {
      if (inner === '') return this.#rules.get('/**') ?? this.#rules.get('**')
      const mark = copy.test(isFolder ? `${inner}/` : inner).rule?.mark
      return mark === undefined ? undefined : this.#rules.get(mark)
    }
  }
}

function floats({ base, pattern }: PathRule): boolean {
  return base === 'project' && (!pattern.startsWith('/') || pattern.startsWith('/**/'))
}

function folderOf(base: PathBase, project: string): string {
  return base === 'root' ? '/' : base === 'home' ? homedir() : project
}

/** The names that a pattern starts with, and the pattern from its first wildcard's slash on. */
function splitAtWildcard(pattern: string): { literal: string[]; rest: string } {
  const names = pattern.split('/').filter(Boolean)
  const wild = names.findIndex((name) => /[*?[]/.test(name.replace(/\\./g, '')))
  const literal = names.slice(0, wild < 0 ? undefined : wild)
  return {
    literal: literal.map((name) => name.replace(/\\(.)/g, '$1')),
    rest: wild < 0 ? '' : `/${names.slice(wild).join('/')}`,
  }
}

function escape(path: string): string {
  return path.replace(/[*?[\]\\]/g, '\\$&')
}
