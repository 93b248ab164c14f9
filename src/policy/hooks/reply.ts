// What a hook printed, as a verdict.
import { type Static, Type } from 'typebox'
import { Check } from 'typebox/value'

const text = Type.Optional(Type.Union([Type.String(), Type.Null()]))

const Printed = Type.Object({
  hookSpecificOutput: Type.Optional(
    Type.Object({
      permissionDecision: Type.Optional(Type.Enum(['allow', 'ask', 'deny'])),
      permissionDecisionReason: text,
      updatedInput: Type.Optional(Type.Record(Type.String(), Type.Unknown())),
      additionalContext: text,
    }),
  ),
  // Claude Code's older ways to say the same, which many scripts still use.
  decision: text,
  reason: text,
  continue: Type.Optional(Type.Boolean()),
  stopReason: text,
})

export interface Reply {
  decision?: 'allow' | 'ask' | 'deny'
  reason?: string
  input?: Record<string, unknown>
  context?: string
}

/** Plain text says nothing. Undefined if it starts like a reply but is not a valid one. */
export function readReply(stdout: string): Reply | undefined {
  if (!stdout.trimStart().startsWith('{')) return {}
  const printed = parse(stdout)
  if (!Check(Printed, printed)) return undefined
  const specific = printed.hookSpecificOutput
  return {
    decision: decisionOf(printed),
    reason: specific?.permissionDecisionReason ?? printed.reason ?? printed.stopReason ?? undefined,
    input: specific?.updatedInput,
    context: specific?.additionalContext ?? undefined,
  }
}

function decisionOf(printed: Static<typeof Printed>): Reply['decision'] {
  if (printed.continue === false || printed.decision === 'block' || printed.decision === 'deny')
    return 'deny'
  return (
    printed.hookSpecificOutput?.permissionDecision ??
    (printed.decision === 'approve' ? 'allow' : undefined)
  )
}

function parse(json: string): unknown {
  try {
    return JSON.parse(json)
  } catch {
    return undefined
  }
}
