// Decides tool calls. The order is the guard, deny rules, ask rules, protected paths, allow rules
// and then the defaults.
import { hostOf, READING_TOOLS, type Rule, WRITING_TOOLS } from '../definitions/rules.ts'
import type { Access } from './access.ts'
import { allowed, byRule, type Decision, denied, unlisted } from './decision.ts'
import { FilePolicy, type FileScope } from './files.ts'
import { RuleList, type RuleLists } from './rule-list.ts'
import { decideLine } from './shell/decide.ts'

export interface PolicyOptions extends FileScope {
  rules: Record<Decision['verdict'], readonly string[]>
}

/** Made for one call: rules that were seen before cost next to nothing, and `visible` remembers. */
export class Policy {
  readonly #rules: RuleLists
  readonly #files: FilePolicy
  readonly #workspace: string

  constructor(options: PolicyOptions) {
    this.#rules = {
      deny: RuleList.of(options.rules.deny, 'restrict'),
      ask: RuleList.of(options.rules.ask, 'restrict'),
      allow: RuleList.of(options.rules.allow, 'grant'),
    }
    this.#files = new FilePolicy(this.#rules, options)
    this.#workspace = options.workspace
  }

  decide(tool: string, access: Access | undefined): Decision {
    switch (access?.kind) {
      case 'read':
      case 'write':
        return this.#files.decide(access.kind, access.path, tool)
      case 'shell':
        return decideLine(access.command, {
          tools: [tool, 'bash'],
          rules: this.#rules,
          files: this.#files,
          workspace: this.#workspace,
        })
      case 'fetch':
        return this.#decideFetch(tool, access.url)
      default:
        return (
          this.#firstRule('this tool', (list) => list.bare(coveredBy(tool))) ??
          (access?.asks
            ? unlisted(`No rule allows ${tool}`, [tool])
            : allowed(`${tool} is allowed by default`))
        )
    }
  }

  /** A tool that is denied outright is not offered to the model. */
  hides(tool: string): boolean {
    return this.#rules.deny.bare(coveredBy(tool)) !== undefined
  }

  /**
   * Whether a search or a listing may show this absolute path. If a person approved the search of
   * `approved`, what they were asked about hides nothing.
   */
  visible(path: string, approved?: string): boolean {
    return this.#files.visible(path, approved)
  }

  /** Whether an allow or ask rule names this URL's host, as reaching a private address requires. */
  namesHost(url: string): boolean {
    const host = webHostOf(url)
    const { ask, allow } = this.#rules
    return host !== undefined && (allow.domain(host) ?? ask.domain(host)) !== undefined
  }

  #decideFetch(tool: string, url: string): Decision {
    const host = webHostOf(url)
    if (host === undefined) return denied(`${JSON.stringify(url)} is not an http or https URL`)
    const nameable = !host.includes('*')
    return (
      this.#firstRule(
        `fetching from ${host}`,
        (list) => list.bare([tool, 'web_fetch']) ?? list.domain(host),
      ) ??
      unlisted(
        `No rule allows fetching from ${host}`,
        nameable ? [`web_fetch(domain:${host})`] : [],
      )
    )
  }

  #firstRule(subject: string, find: (list: RuleList) => Rule | undefined): Decision | undefined {
    for (const verdict of ['deny', 'ask', 'allow'] as const) {
      const rule = find(this.#rules[verdict])
      if (rule) return byRule(verdict, rule, subject)
    }
    return undefined
  }
}

/** The names under which a bare rule covers a tool. */
function coveredBy(tool: string): readonly string[] {
  if (READING_TOOLS.includes(tool)) return [tool, 'read_file']
  return WRITING_TOOLS.includes(tool) ? WRITING_TOOLS : [tool]
}

function webHostOf(url: string): string | undefined {
  const parsed = URL.parse(url)
  return parsed && /^https?:$/.test(parsed.protocol) ? hostOf(parsed) : undefined
}
