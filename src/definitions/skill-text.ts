// From `/name arguments` to the text that a model is given. Nothing here runs a command.
import { variable } from './brand.ts'
import type { Skill } from './skill.ts'

export interface SkillCall {
  arguments: string
  sessionId: string
  agentFolder: string
}

/** `` !`command` ``, or a fenced block that opens with ```` ```! ````. */
const COMMAND = /(?<!\S)!`([^`\n]+)`|^```!\n((?:(?!```)[^])*)\n```/gm

/** `$ARGUMENTS[n]`, `$n` or a name. `$0.99` is a price, and `\$1` is meant for a shell. */
const PLACEHOLDER = /(?<!\\)\$(?:ARGUMENTS\[(\d+)\]|(\d+)\b(?![.,]\d)|\{(\w+)\}|(\w+))/g

/** A quoted stretch or an escaped character. A quote that is never closed is an ordinary one. */
const QUOTED = /"((?:[^"\\]|\\.)*)"|'([^']*)'|\\([\s"'\\])/gs
const WORD = new RegExp(`(?:[^\\s"'\\\\]+|${QUOTED.source}|\\S)+`, 'gs')

/** Undefined unless the message starts with `/name`. Whether there is such a skill is not checked. */
export function parseInvocation(message: string): { name: string; arguments: string } | undefined {
  const text = message.trim()
  const [opening, name] = /^\/([\p{L}\p{N}_][\p{L}\p{M}\p{N}_.:-]*)(?:\s|$)/u.exec(text) ?? []
  return opening && name ? { name, arguments: text.slice(opening.length).trim() } : undefined
}

/** The commands whose output a skill wants, as written. */
export function commandsIn(body: string): string[] {
  return [...body.matchAll(COMMAND)].map(([, inline, block = '']) => inline ?? block)
}

/**
 * Commands are found before anything is filled in, and filling in is one pass. So whatever the
 * arguments hold, it is neither expanded nor taken for a further command.
 */
export function expandSkill(
  skill: Pick<Skill, 'body' | 'folder'>,
  call: SkillCall,
): { text: string; commands: string[] } {
  const all = call.arguments.trim()
  const values = new Map([
    ['ARGUMENTS', all],
    ['AGENT_FOLDER', call.agentFolder],
    ['SKILL_FOLDER', skill.folder],
    [variable('SESSION_ID'), call.sessionId],
    // So that a skill written for Claude Code works as it is.
    ['CLAUDE_SKILL_DIR', skill.folder],
    ['CLAUDE_SESSION_ID', call.sessionId],
  ])
  let words: string[] | undefined
  let placed = false

  function fill(template: string): string {
    return template.replace(PLACEHOLDER, (whole, ...groups: (string | undefined)[]) => {
      const [index, digits, braced, bare] = groups
      const name = braced ?? bare
      const value = name ? values.get(name) : (words ??= wordsIn(all))[Number(index ?? digits)]
      if (value !== undefined && (!name || name === 'ARGUMENTS')) placed = true
      return value ?? whole
    })
  }

  const text = fill(skill.body.replace(COMMAND, (marked) => marked.replace('!', '')))
  return {
    text: placed || all === '' ? text : `${text}\n\nARGUMENTS: ${all}`,
    commands: [...new Set(commandsIn(skill.body).map(fill))],
  }
}

/** Splits as a shell would, and expands nothing. */
function wordsIn(text: string): string[] {
  return (text.match(WORD) ?? []).map((word) =>
    word.replace(
      QUOTED,
      (_, double?: string, single?: string, escaped?: string) =>
        double?.replace(/\\(["\\])/g, '$1') ?? single ?? escaped ?? '',
    ),
  )
}
