import type { Rule } from '../definitions/rules.ts'

export interface Decision {
  verdict: 'allow' | 'ask' | 'deny'
  /** For the person who is asked, or the model that is refused. */
  reason: string
  /** A deny or ask rule, the guard or a protected path decided, so a hook's allow cannot lift it. */
  explicit: boolean
  /** Narrow allow rules that together would let this call through. Empty if none would. */
  suggestions: string[]
}

export function allowed(reason: string): Decision {
  return { verdict: 'allow', reason, explicit: false, suggestions: [] }
}

export function denied(reason: string): Decision {
  return { verdict: 'deny', reason, explicit: true, suggestions: [] }
}

/** Asks only because nothing allows the call. */
export function unlisted(reason: string, suggestions: string[]): Decision {
  return { verdict: 'ask', reason, explicit: false, suggestions }
}

/** Asks because something says so. */
export function held(reason: string, suggestions: string[] = []): Decision {
  return { verdict: 'ask', reason, explicit: true, suggestions }
}

export function byRule(verdict: Decision['verdict'], rule: Rule, subject: string): Decision {
  if (verdict === 'deny') return denied(`The rule ${rule.text} denies ${subject}`)
  if (verdict === 'ask') return held(`The rule ${rule.text} asks before ${subject}`)
  return allowed(`The rule ${rule.text} allows ${subject}`)
}

/** What the parts of one call come to. Undefined if none of them objects. */
export function objection(parts: (Decision | undefined)[]): Decision | undefined {
  const decisions = parts.filter((part) => part !== undefined)
  const denial = decisions.find(({ verdict }) => verdict === 'deny')
  const asks = decisions.filter(({ verdict }) => verdict === 'ask')
  if (denial || asks.length === 0) return denial

  // A person reads only the first few reasons, so those that a rule gave come first.
  asks.sort((a, b) => Number(b.explicit) - Number(a.explicit))
  const reasons = [...new Set(asks.map(({ reason }) => reason))]
  const more = reasons.length > 4 ? [`And ${reasons.length - 4} more`] : []
  const liftable = asks.every(({ suggestions }) => suggestions.length > 0)
  return {
    verdict: 'ask',
    reason: [...reasons.slice(0, 4), ...more].join('. '),
    explicit: asks.some(({ explicit }) => explicit),
    suggestions: liftable ? [...new Set(asks.flatMap(({ suggestions }) => suggestions))] : [],
  }
}
