// Decides reads and writes of files, for file tools and shell redirects alike.
import { basename, dirname, resolve } from 'node:path'
import type { Project } from '../definitions/project.ts'
import { type Rule, WRITING_TOOLS } from '../definitions/rules.ts'
import { allowed, byRule, type Decision, denied, held, objection, unlisted } from './decision.ts'
import type { Guard } from './guard.ts'
import { type Folders, type Matcher, type PathRules, specFor } from './path-rules.ts'
import { locate, locateConfigured, locateIn, type Place, within } from './places.ts'
import { protectedNames } from './protection.ts'
import { RuleList, type RuleLists } from './rule-list.ts'

export type FileKind = 'read' | 'write'

export interface FileScope {
  project: Project
  workspace: string
  /** The agent's own folder and those of its skills. */
  readable: string[]
  /** The run's workspace and attachment folders. */
  own: string[]
  guard: Guard
  /** Command lines of hooks, prechecks, providers and MCP entries: the scripts in them are protected. */
  commands(this: void): string[]
}

/** The tools whose bare rules cover every access of a kind. */
const TOOLS = { read: ['read_file'], write: WRITING_TOOLS }
/** Twice what a system opens. Matching a path against rules takes time by the square of its depth. */
const LONGEST_PATH = 8192
const DOING = { read: 'reading', write: 'writing' }
const ENV_FILES = RuleList.of(['read_file(.env*)'], 'restrict').read

export class FilePolicy {
  readonly #rules: RuleLists
  readonly #scope: FileScope
  readonly #folders: Folders
  readonly #matchers = new Map<PathRules, Matcher>()
  /** The folders that a search has been through. */
  readonly #searched = new Map<string, Place>()
  #inspector: ReturnType<Guard['inspector']> | undefined

  constructor(rules: RuleLists, scope: FileScope) {
    this.#rules = rules
    this.#scope = scope
    this.#folders = { project: scope.project.root, workspace: scope.workspace }
  }

  /** `tool` is the file tool that is called; a redirect has none. */
  decide(kind: FileKind, path: string, tool?: string): Decision {
    if (path.length > LONGEST_PATH) return denied('The path is too long')
    const place = locate(path)
    const tools = tool === undefined ? TOOLS[kind] : [tool, ...TOOLS[kind]]
    // An edit shows whether its old text is in the file, which is a way to read it.
    const unreadable = tool === 'edit_file' && this.#match(this.#rules.deny.read, place)
    if (unreadable) return byRule('deny', unreadable, `reading ${place.given}`)

    const restriction = this.#restriction(kind, place, tools)
    if (restriction) return restriction
    return (
      objection([this.#protection(kind, place), this.#trespass(kind, place, tools)]) ??
      allowed(`${place.given} may be ${kind === 'read' ? 'read' : 'written'}`)
    )
  }

  /** What speaks against a path that a command probably touches. It needs no allow of its own. */
  suspect(kind: FileKind, path: string): Decision | undefined {
    if (path.length > LONGEST_PATH) return held('An argument is too long to be checked as a path')
    const place = locate(path)
    return (
      this.#restriction(kind, place, []) ??
      (kind === 'write' ? this.#protection(kind, place) : undefined)
    )
  }

  /** What the deny and ask rules say of a path that may turn out to be any. */
  restrictsAny(kind: FileKind, subject: string): Decision | undefined {
    const { deny, ask } = this.#rules
    for (const verdict of ['deny', 'ask'] as const) {
      const rule = this.#rules[verdict].bare(TOOLS[kind])
      if (rule) return byRule(verdict, rule, `${DOING[kind]} ${subject}`)
    }
    if (deny[kind].size + ask[kind].size === 0) return undefined
    return held(`${subject} may be a path that a deny or ask rule covers`)
  }

  visible(path: string, approved?: string): boolean {
    const folder = this.#visit(dirname(resolve(path)))
    const place =
      path.includes('/..') || path === '/' ? locate(path) : locateIn(folder, basename(path))

    // Rules without a path were settled when the search itself was decided.
    this.#inspector ??= this.#scope.guard.inspector(this.#scope.own)
    if (this.#inspector(place) !== undefined || this.#match(this.#rules.deny.read, place))
      return false
    const root = approved === undefined ? undefined : this.#visit(approved)
    const rule = this.#match(this.#rules.ask.read, place)
    if (rule && !(root && rule === this.#match(this.#rules.ask.read, root))) return false
    return !this.#protection('read', place) || Boolean(root && this.#protection('read', root))
  }

  #visit(path: string): Place {
    return this.#searched.getOrInsertComputed(path, () => locate(path))
  }

  #restriction(kind: FileKind, place: Place, tools: readonly string[]): Decision | undefined {
    const refusal = this.#scope.guard.inspector(this.#scope.own)(place)
    if (refusal !== undefined) return denied(refusal)
    for (const verdict of ['deny', 'ask'] as const) {
      const list = this.#rules[verdict]
      const rule = list.bare(tools) ?? this.#match(list[kind], place)
      if (rule) return byRule(verdict, rule, `${DOING[kind]} ${place.given}`)
    }
    return undefined
  }

  #protection(kind: FileKind, place: Place): Decision | undefined {
    const { project, workspace, commands, guard, own } = this.#scope
    const sensitive =
      kind === 'read'
        ? place.names.filter((name) => this.#matcher(ENV_FILES)(name, false))
        : protectedNames(place, {
            project,
            workspace,
            commands: commands(),
            exempt: guard.exempt(own),
          })
    const unnamed = sensitive.filter((name) => !this.#rules.allow[kind].names(name, this.#folders))
    if (unnamed.length === 0) return undefined
    const why =
      kind === 'read'
        ? 'may hold credentials'
        : 'can change what agents may do or what runs unasked'
    return held(`${describe(place)} ${why}`, this.#suggest(kind, unnamed))
  }

  /** A link and its target must each be open by default or allowed by a rule. */
  #trespass(kind: FileKind, place: Place, tools: readonly string[]): Decision | undefined {
    const { allow } = this.#rules
    if (allow.bare(tools)) return undefined
    const { workspace, readable, own } = this.#scope
    const folders = kind === 'read' ? [workspace, ...own, ...readable] : [workspace]
    const isOpen = (name: string): boolean =>
      folders.some((folder) => within(locateConfigured(folder).names, name)) ||
      this.#matcher(allow[kind])(name, isFolder(place)) !== undefined
    const closed = [...new Set([place.given, place.real, ...tidied(place)])].filter(
      (name) => !isOpen(name),
    )
    if (closed.length === 0) return undefined
    return unlisted(`${describe(place)} is outside the workspace`, this.#suggest(kind, closed))
  }

  #match(rules: PathRules, place: Place): Rule | undefined {
    const matcher = this.#matcher(rules)
    for (const name of place.names) {
      const rule = matcher(name, isFolder(place))
      if (rule) return rule
    }
    return undefined
  }

  #matcher(rules: PathRules): Matcher {
    return this.#matchers.getOrInsertComputed(rules, () => rules.matcher(this.#folders))
  }

  #suggest(kind: FileKind, names: string[]): string[] {
    const specs = names.map((name) => specFor(name, this.#folders.project))
    return specs.includes(undefined) ? [] : specs.map((spec) => `${TOOLS[kind][0]}(${spec})`)
  }
}

/** Where the path leads for a tool that removes `..` before it follows links. */
function tidied(place: Place): string[] {
  return place.names.length > 1 ? [locate(place.given).real] : []
}

function isFolder({ stats }: Place): boolean {
  return stats?.isDirectory() ?? false
}

function describe({ given, real }: Place): string {
  return given === real ? given : `${given} (which leads to ${real})`
}
