import type { Static } from 'typebox'
import { invalid, messageOf } from './error.ts'
import { parseRule } from './rules.ts'
import { section, strings, type Written } from './schema.ts'

export const Permissions = section('Rules such as bash(npm test *). Deny beats ask beats allow.', {
  deny: strings('Calls that are refused.'),
  ask: strings('Calls that wait for a person to approve them.'),
  allow: strings('Calls that run without asking.'),
})
export type Permissions = Static<typeof Permissions>

/** A malformed deny rule would protect nothing, so every rule is parsed as its file is loaded. */
export function checkRules(permissions: Written<Permissions> = {}, file: string, key: string) {
  for (const [list, rules] of Object.entries(permissions)) {
    for (const [index, rule] of rules.entries()) {
      try {
        parseRule(rule)
      } catch (error) {
        throw invalid(file, `${key}.${list}[${index}]: ${messageOf(error)}`)
      }
    }
  }
}
