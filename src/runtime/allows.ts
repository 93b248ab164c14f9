// Allow rules that a request adds to a session.
import { messageOf } from '../definitions/error.ts'
import { parseRule } from '../definitions/rules.ts'
import { amend } from '../engine/lifecycle.ts'
import type { Session } from '../engine/records.ts'
import type { Transaction } from '../engine/transaction.ts'
import type { SessionData } from '../steps/state.ts'
import { RequestError } from './error.ts'

export function checkAllows(rules: string[] = []): string[] {
  for (const [index, rule] of rules.entries()) {
    try {
      parseRule(rule)
    } catch (error) {
      throw new RequestError('invalid_request', `allow[${index}]: ${messageOf(error)}`)
    }
  }
  return rules
}

export async function addAllows(tx: Transaction, session: Session, rules: string[]): Promise<void> {
  if (rules.length === 0) return
  const allow = [...new Set([...(session.data as SessionData).allow, ...rules])]
  await amend(tx, session.id, { allow })
}
