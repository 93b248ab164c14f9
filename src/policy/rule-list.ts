// One list of rules (deny, ask or allow), sorted by what each speaks of and compiled once.
import { LRUCache } from 'lru-cache'
import { parseRule, type Rule } from '../definitions/rules.ts'
import { PathRules } from './path-rules.ts'
import { ShellRules } from './shell/rules.ts'

type Purpose = 'restrict' | 'grant'

export interface RuleLists {
  deny: RuleList
  ask: RuleList
  allow: RuleList
}

const compiled = new LRUCache<string, RuleList>({ max: 256 })

export class RuleList {
  readonly shell: ShellRules
  readonly read: PathRules
  readonly write: PathRules
  readonly #tools = new Map<string, Rule>()
  readonly #servers: Extract<Rule, { kind: 'server' }>[]
  readonly #domains: Extract<Rule, { kind: 'domain' }>[]

  /** Cheap for a list that was seen before. Throws on a malformed rule. */
  static of(texts: readonly string[], purpose: Purpose): RuleList {
    const key = purpose + JSON.stringify(texts)
    let list = compiled.get(key)
    if (!list) compiled.set(key, (list = new RuleList(texts.map(parseRule), purpose)))
    return list
  }

  private constructor(rules: Rule[], purpose: Purpose) {
    const paths = rules.filter((rule) => rule.kind === 'path')
    this.read = new PathRules(
      paths.filter(({ access }) => access === 'read'),
      purpose,
    )
    this.write = new PathRules(
      paths.filter(({ access }) => access === 'write'),
      purpose,
    )
    this.shell = new ShellRules(rules.filter((rule) => rule.kind === 'shell'))
    this.#servers = rules.filter((rule) => rule.kind === 'server')
    this.#domains = rules.filter((rule) => rule.kind === 'domain')
    for (const rule of rules) if (rule.kind === 'tool') this.#tools.set(rule.tool, rule)
  }

  /** A rule without a spec that covers any of these tools. */
  bare(tools: readonly string[]): Rule | undefined {
    for (const tool of tools) {
      const rule =
        this.#tools.get(tool) ?? this.#servers.find(({ prefix }) => tool.startsWith(prefix))
      if (rule) return rule
    }
    return undefined
  }

  domain(name: string): Rule | undefined {
    return this.#domains.find(({ host, subdomains }) =>
      subdomains ? name.endsWith(`.${host}`) : name === host,
    )
  }
}
