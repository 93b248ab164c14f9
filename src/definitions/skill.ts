// What a skill is, and how its SKILL.md is read.
import { basename } from 'node:path'
import { distance } from 'fastest-levenshtein'
import { granting } from './claude-rules.ts'
import { invalid } from './error.ts'
import type { FrontMatter } from './front-matter.ts'

/** Plain JSON. */
export interface Skill {
  /** Its folder's. */
  name: string
  description: string
  folder: string
  /** As written, placeholders and all. */
  body: string
  /** Valid allow rules, which count only when a person invoked the skill. */
  allowedTools: string[]
  modelInvocable: boolean
  userInvocable: boolean
  /** Whether it runs as a sub-agent. */
  fork: boolean
  agent?: string
  model?: string
  argumentHint?: string
}

export const SKILL_FILE = 'SKILL.md'

const USER_ONLY = 'disable-model-invocation'

/** A description that nobody wrote is in every prompt, so it is kept short. */
const LONGEST_SUMMARY = 250

export function skillOf(page: FrontMatter, folder: string, file: string): Skill {
  // Other programs keep their own keys here, so unknown ones pass. But this one is a restriction.
  const typo = page.otherKeys([USER_ONLY]).find((key) => distance(key, USER_ONLY) <= 3)
  if (typo) throw invalid(file, `unknown key "${typo}" (did you mean "${USER_ONLY}"?)`)

  const description = [page.text('description') ?? summaryOf(page.body), page.text('when_to_use')]
  const agent = page.text('agent')
  const model = page.text('model')
  const argumentHint = page.text('argument-hint')
  return {
    name: basename(folder),
    description: description.filter(Boolean).join(' '),
    folder,
    body: page.body,
    allowedTools: [...new Set(page.list('allowed-tools')?.flatMap(granting))],
    modelInvocable: page.flag(USER_ONLY) !== true,
    userInvocable: page.flag('user-invocable') !== false,
    fork: page.text('context')?.toLowerCase() === 'fork',
    ...(agent && { agent }),
    ...(model && model !== 'inherit' && { model }),
    ...(argumentHint && { argumentHint }),
  }
}

function summaryOf(body: string): string {
  const [paragraph = ''] = body.split(/\n[ \t]*\n/, 1)
  const characters = Array.from(paragraph.replace(/^#+ /gm, '').replace(/\s+/g, ' '))
  const summary = characters.slice(0, LONGEST_SUMMARY).join('')
  return characters.length > LONGEST_SUMMARY ? `${summary}…` : summary
}
