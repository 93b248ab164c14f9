// Permission lists. An allow that has no equivalent is dropped. A restriction that has none cannot
// be, as the call might then run unasked: every call of its tool waits for a person instead.
import { granting, restricting, splitRule, withEquivalents } from '../claude-rules.ts'
import { mcpPrefix } from '../mcp.ts'
import type { Permissions } from '../permissions.ts'
import { CLAUDE_TOOLS, READING_TOOLS, WRITING_TOOLS } from '../rules.ts'
import type { Source } from './source.ts'

export class PermissionConverter {
  readonly #source: Source
  /** Every tool and server that an imported agent may have, by their name and by ours. */
  readonly #tools: [theirs: string, ours: string][]
  /** The tools that have been put under `ask` whole. */
  readonly #guarded = new Set<string>()
  #restrictionsLost = false

  constructor(source: Source, servers: string[]) {
    this.#source = source
    const names = servers.map((server) => mcpPrefix(server).slice(0, -2))
    this.#tools = [...CLAUDE_TOOLS, ...names.map((name): [string, string] => [name, name])]
  }

  restrictions(file: string, lists: { deny?: string[]; ask?: string[] }) {
    const converted: Omit<Permissions, 'allow'> = { deny: [], ask: [] }
    for (const list of ['deny', 'ask'] as const) {
      for (const rule of lists[list] ?? []) {
        const ours = restricting(rule)
        converted[list].push(...ours)
        if (ours.length > 0) continue
        const what = `${file}: ${list} ${rule}`
        converted.ask.push(...this.#guard(what, 'no rule here says that', this.#toolsUnder(rule)))
      }
    }
    return converted
  }

  /** The ask rules that stand in for a hook that could have blocked calls. */
  inPlaceOfHook(what: string, why: string, matcher: string): string[] {
    const words = matcher.match(/mcp__[\w-]+/g) ?? []
    const alternatives = matcher.split(/[,|]/).map((it) => it.trim())
    const pattern = new RegExp(matcher === '*' ? '' : alternatives.join('|'))
    const matched = this.#tools.filter(([theirs]) => pattern.test(theirs)).map(([, ours]) => ours)
    const servers = words.flatMap((word) => this.#toolsUnder(word))
    return this.#guard(what, why, [...matched, ...servers])
  }

  /** For when restrictions were converted but cannot be written. */
  withholdAllows(): void {
    this.#restrictionsLost = true
  }

  /** To be called after all restrictions of the settings, in whichever file they stand. */
  allows(file: string, rules: string[] = []): string[] {
    const converted = rules.flatMap((rule) => {
      const why = this.#obstacleTo(rule)
      if (why === undefined) return granting(rule)
      this.#source.skip(`${file}: allow ${rule}`, why)
      return []
    })
    return [...new Set(converted)]
  }

  #obstacleTo(allow: string): string | undefined {
    if (granting(allow).length === 0) return 'no rule here says that'
    const guarded = this.#toolsUnder(allow).some((tool) => this.#guarded.has(tool))
    const unsafe = guarded || this.#restrictionsLost
    return unsafe ? 'a restriction that may limit it was not carried over' : undefined
  }

  #guard(what: string, why: string, tools: string[]): string[] {
    const rules = [...new Set(tools.flatMap(withEquivalents))]
    for (const rule of rules) this.#guarded.add(rule)
    const instead = `; every call of ${rules.join(', ')} asks instead`
    this.#source.skip(what, rules.length > 0 ? why + instead : why)
    return rules
  }

  /** The tools and whole servers that a rule may speak of. */
  #toolsUnder(rule: string): string[] {
    const { name, tool } = splitRule(rule)
    const server = /^mcp__[^*]+?(?=__|$)/.exec(name)?.[0]
    if (server) return [server]
    const [start = ''] = name.split('*')
    const tools = this.#tools.filter(([theirs, ours]) =>
      name.includes('*') ? theirs.startsWith(start) : ours === tool,
    )
    return tools.map(([, ours]) => ruleFor(ours))
  }
}

/** The one name under which a rule covers a tool and its kin. */
function ruleFor(tool: string): string {
  if (READING_TOOLS.includes(tool)) return 'read_file'
  return WRITING_TOOLS.includes(tool) ? 'edit_file' : tool
}
