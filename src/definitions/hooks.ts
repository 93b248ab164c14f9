import { type Static, Type } from 'typebox'
import { invalid, messageOf } from './error.ts'
import { CLAUDE_TOOLS } from './rules.ts'
import { closed, seconds, section, type Written } from './schema.ts'

const Hook = closed({
  type: Type.Enum(['command'], { default: 'command' }),
  command: Type.String({ description: 'A shell command. The call is on its stdin.', minLength: 1 }),
  timeout: seconds('Seconds that it may take.', { default: 60 }),
  dialect: Type.Optional(
    Type.Enum(['claude'], { description: "Use Claude Code's tool names, variables, exit codes." }),
  ),
})
export type Hook = Static<typeof Hook>

const HookGroup = closed({
  matcher: Type.String({
    description: 'Tool names joined by |, or a regular expression. Empty or * for all tools.',
    default: '',
  }),
  hooks: Type.Array(Hook),
})

export const Hooks = section('Commands that run around tool calls.', {
  PreToolUse: Type.Array(HookGroup, { description: 'Before a call; may block it.', default: [] }),
  PostToolUse: Type.Array(HookGroup, { description: 'After a call.', default: [] }),
})
export type Hooks = Static<typeof Hooks>

/** Undefined if it is no list of names, but a regular expression. */
export function namesInMatcher(matcher: string): string[] | undefined {
  return /^[\w\s|,-]+$/.test(matcher) ? matcher.split(/[\s|,]+/).filter(Boolean) : undefined
}

/** A hook for "Bash" would look like a guard, and never run. */
export function checkDialects(hooks: Written<Hooks> = {}, file: string): void {
  for (const [event, groups] of Object.entries(hooks)) {
    for (const [index, group] of groups.entries()) {
      if (group.hooks?.every(({ dialect }) => dialect === 'claude')) continue
      const names = namesInMatcher(group.matcher ?? '') ?? []
      for (const [theirs, ours] of CLAUDE_TOOLS) {
        if (!names.includes(theirs) || names.includes(ours)) continue
        const advice = `write ${ours}, or give each hook "dialect": "claude"`
        throw invalid(
          file,
          `hooks.${event}[${index}].matcher: ${theirs} is Claude Code's name; ${advice}`,
        )
      }
    }
  }
}

export function checkMatchers(hooks: Written<Hooks> = {}, file: string): void {
  for (const [event, groups] of Object.entries(hooks)) {
    for (const [index, { matcher = '' }] of groups.entries()) {
      try {
        if (matcher !== '*') RegExp(matcher)
      } catch (error) {
        throw invalid(file, `hooks.${event}[${index}].matcher: ${messageOf(error)}`)
      }
    }
  }
}
