// Everything that has a say in one call: its schema, the hooks, the rules, and what went before.
import { toDocument } from '../engine/documents.ts'
import type { Effect } from '../engine/workflow.ts'
import type { Hooks, HookVerdict } from '../policy/hooks.ts'
import type { Policy } from '../policy/policy.ts'
import { resultRead } from '../tools/result-read.ts'
import type { Replay } from '../tools/tool.ts'
import { fingerprint, grantedCall, vet, type Requested } from './calls.ts'
import type { Frame } from './frame.ts'
import { hooksOf, policyOf } from './rules.ts'
import type { Grant } from './state.ts'
import { toolboxOf, type Toolbox } from './toolbox.ts'

interface Granted {
  call: Requested
  grant: Grant
  args: unknown
  replay: Replay
  /** These store the documents that the grant refers to. */
  effects: Effect[]
}

export type Verdict =
  | { kind: 'refuse'; text: string }
  /** `together`: it only reads, and no hook is waiting on it, so others like it may run alongside. */
  | ({ kind: 'allow'; together: boolean } & Granted)
  | ({ kind: 'ask'; reason: string; suggestions: string[] } & Granted)

type Allowed = Extract<Verdict, { kind: 'allow' }>

export class Judge {
  readonly #frame: Frame
  readonly #toolbox: Toolbox
  readonly #policy: Policy
  readonly #hooks: Hooks

  static async of(frame: Frame): Promise<Judge> {
    return new Judge(frame, await toolboxOf(frame), await policyOf(frame))
  }

  private constructor(frame: Frame, toolbox: Toolbox, policy: Policy) {
    this.#frame = frame
    this.#toolbox = toolbox
    this.#policy = policy
    this.#hooks = hooksOf(frame)
  }

  waits({ name }: Requested): boolean {
    return this.#toolbox.tools.get(name)?.waits === true
  }

  async decide(call: Requested): Promise<Verdict> {
    const plain = this.#byRules(call, { index: call.index })
    if (plain.kind === 'refuse' || !this.#hooks.matches('PreToolUse', call.name)) return plain

    const { context, services } = this.#frame
    const { id, name: tool } = call
    const hook = await this.#hooks.before({ id, tool, args: plain.args }, context.signal)
    const note = hook.context ? `\n${hook.context}` : ''
    if (hook.decision === 'deny') return { kind: 'refuse', text: `Blocked: ${hook.reason}${note}` }

    const redact = (json: string) => services.secrets().redact(json)
    const args = hook.args === plain.args ? undefined : toDocument(hook.args, redact)
    const added = hook.context === undefined ? undefined : toDocument(hook.context, redact)
    const grant = { index: call.index, args: args?.hash, context: added?.hash }
    const rewritten: unknown = args && JSON.parse(args.body)
    const verdict = this.#byRules({ ...call, rewritten }, grant, hook)
    if (verdict.kind === 'refuse') return verdict
    const documents = [args, added].filter((document) => document !== undefined)
    return { ...verdict, effects: documents.map((document) => ({ kind: 'store', document })) }
  }

  /**
   * A call that was put to a person is still theirs to answer, with the same arguments. But the
   * rules are read again, so one that was tightened meanwhile applies.
   */
  async review(grant: Grant): Promise<Verdict> {
    const call = await grantedCall(this.#frame, grant)
    return this.#byRules(call, grant, { decision: 'ask', reason: 'It was put to a person' })
  }

  /** Whether leave that was given before the run stood still holds under the present rules. */
  async upholds(grant: Grant): Promise<boolean> {
    const { kind } = this.#byRules(await grantedCall(this.#frame, grant), grant)
    return kind === 'allow' || (kind === 'ask' && grant.approved === true)
  }

  /** Leave for a call that can join a batch of reads. */
  alongside(call: Requested): Allowed | undefined {
    const verdict = this.#byRules(call, { index: call.index })
    return verdict.kind === 'allow' && verdict.together ? verdict : undefined
  }

  #byRules(
    call: Requested,
    grant: Grant,
    hook?: Pick<HookVerdict, 'decision' | 'reason'>,
  ): Verdict {
    const { session, transcript, services } = this.#frame
    if (transcript.current?.cutOff) {
      const text =
        'Not run: your reply was cut off, so this call may be incomplete. Send less at once.'
      return { kind: 'refuse', text }
    }
    const vetted = vet(this.#toolbox, call, session.workspace)
    if (!vetted.ok) return { kind: 'refuse', text: vetted.problem }

    const { tool, args, access } = vetted
    const rules = this.#policy.decide(tool.name, access)
    const granted = { call, grant, args, replay: tool.replay, effects: [] }
    const ask = (reason: string, suggestions: string[] = []): Verdict => ({
      kind: 'ask',
      reason: services.secrets().redact(reason),
      suggestions,
      ...granted,
    })
    if (tool !== resultRead && rules.verdict === 'deny') {
      return { kind: 'refuse', text: `Denied. ${rules.reason}.` }
    }
    if (transcript.unknown.size > 0 && transcript.unknown.has(fingerprint(call))) {
      return ask('The same call was interrupted before, and may already have had its effect')
    }
    const lifted = hook?.decision === 'allow' && !rules.explicit
    if (rules.verdict === 'ask' && !lifted) return ask(rules.reason, rules.suggestions)
    if (hook?.decision === 'ask') return ask(hook.reason ?? 'A hook asks for approval')

    const hooked = (['PreToolUse', 'PostToolUse'] as const).some((event) =>
      this.#hooks.matches(event, tool.name),
    )
    return { kind: 'allow', together: tool.replay === 'repeat' && !hooked, ...granted }
  }
}
