// Hooks. Their scripts stay where they are, and are run in Claude Code's dialect.
import { type Static, Type } from 'typebox'
import { splitRule } from '../claude-rules.ts'
import { checkMatchers, type Hook, type Hooks } from '../hooks.ts'
import { singleQuoted } from '../quoting.ts'
import { conform, type Written } from '../schema.ts'
import type { PermissionConverter } from './permissions.ts'
import type { Source } from './source.ts'

const optionalText = Type.Optional(Type.String())

const ClaudeHook = Type.Object({
  type: optionalText,
  command: optionalText,
  timeout: Type.Optional(Type.Number()),
  if: optionalText,
  async: Type.Optional(Type.Boolean()),
  shell: optionalText,
  args: Type.Optional(Type.Array(Type.String())),
})
type ClaudeHook = Static<typeof ClaudeHook>

const ClaudeGroup = Type.Object({ matcher: optionalText, hooks: Type.Array(ClaudeHook) })
const HookedEvents = Type.Object({
  hooks: Type.Object({
    PreToolUse: Type.Optional(Type.Array(ClaudeGroup)),
    PostToolUse: Type.Optional(Type.Array(ClaudeGroup)),
  }),
})

const EVENTS = ['PreToolUse', 'PostToolUse'] as const
const LONGEST_SECONDS = 86_400

export interface HookOptions {
  source: Source
  permissions: PermissionConverter
  /** The way from the project's root to the imported folder. Empty if they are one. */
  way?: string
  /** Set if none of them can be carried over, to say why. */
  obstacle?: string
}

/** `ask` holds the rules that stand in for hooks which could have blocked a call. */
export function convertHooks(written: unknown, file: string, options: HookOptions) {
  const { source, permissions } = options
  const { hooks: theirs = {} } = conform(HookedEvents, { hooks: written }, file)
  for (const event of Object.keys(theirs).filter((it) => !EVENTS.some((ours) => ours === it))) {
    source.skip(`${file}: ${event} hooks`, 'hooks run only before and after tool calls')
  }

  const hooks: Written<Hooks> = {}
  const ask: string[] = []
  for (const event of EVENTS) {
    checkMatchers({ [event]: theirs[event] ?? [] }, file)
    for (const { matcher = '', hooks: members = [] } of theirs[event] ?? []) {
      const carried: Written<Hook>[] = []
      for (const hook of members) {
        const what = `${file}: ${event} hook${matcher && ` for ${matcher}`}`
        const why = options.obstacle ?? obstacleTo(hook)
        if (why === undefined) carried.push(convertHook(hook, options.way))
        else if (event === 'PostToolUse' || hook.async) source.skip(what, why)
        else if (hook.if) {
          source.skip(what, `${why}; the calls that it was for ask instead`)
          ask.push(...permissions.restrictions(file, { ask: [hook.if] }).ask)
        } else ask.push(...permissions.inPlaceOfHook(what, why, matcher))
      }
      if (carried.length > 0) (hooks[event] ??= []).push({ matcher, hooks: carried })
    }
  }
  return { hooks, ask }
}

function obstacleTo(hook: ClaudeHook): string | undefined {
  const { type = 'command', shell = 'bash' } = hook
  if (type !== 'command' || !hook.command || shell !== 'bash' || hook.args) {
    return 'only bash command lines can be hooks'
  }
  if (hook.async) return 'hooks do not run in the background'
  if (hook.if && splitRule(hook.if).tool !== 'bash') return 'its "if" is not about a Bash command'
  return undefined
}

function convertHook(hook: ClaudeHook, way = ''): Written<Hook> {
  // A script that is not found lets the call go on, so a folder that has gone must block it.
  const enter = way && `cd ${singleQuoted(way)} || exit 2; export CLAUDE_PROJECT_DIR="$PWD"; `
  const { timeout = 0 } = hook
  return {
    command: `${hook.if ? conditionFor(hook.if) : ''}${enter}${hook.command}`,
    ...(timeout > 0 && { timeout: Math.min(timeout, LONGEST_SECONDS) }),
    dialect: 'claude',
  }
}

/**
 * A script behind `"if": "Bash(git push *)"` may not look at the command itself. This ends the
 * hook early unless the call holds the rule's text, and else hands its input on.
 */
function conditionFor(rule: string): string {
  const pattern = splitRule(rule).spec?.slice(1, -1).replace(/:\*$/, '') ?? ''
  const parts = pattern.split('*').map((part) => JSON.stringify(part.trim()).slice(1, -1))
  // A call's arguments stand between these two keys; its result comes later.
  const glob = ['"tool_name":"Bash"', ...parts.filter(Boolean), '"tool_use_id"']
    .map(singleQuoted)
    .join('*')
  return `call=$(cat); [[ $call == *${glob}* ]] || exit 0; exec <<<"$call"; `
}
