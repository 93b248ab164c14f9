// Commands that run before and after tool calls. What the model wrote reaches them only on stdin,
// never in a command line or a variable.
import { variable } from '../definitions/brand.ts'
import { namesInMatcher, type Hook } from '../definitions/hooks.ts'
import type { Project } from '../definitions/project.ts'
import type { Settings } from '../definitions/settings.ts'
import { claudeDialect, type Dialect, NATIVE } from './hooks/dialect.ts'
import { runHook } from './hooks/process.ts'
import { readReply, type Reply } from './hooks/reply.ts'
import { withoutLastWord } from './secrets.ts'

type Config = Settings['hooks']
export type HookEvent = keyof Config

export interface HookScope {
  project: Project
  agentFolder: string
  sessionId: string
  workspace: string
  /** The environment for child processes, without credentials. */
  env: Record<string, string>
}

export interface HookCall {
  id: string
  tool: string
  args: unknown
}

export interface HookVerdict {
  decision?: 'allow' | 'ask' | 'deny'
  reason?: string
  /** The very object that was given, unless a hook rewrote it. Then it must be checked again. */
  args: unknown
  /** Text for the model. */
  context?: string
}

type Outcome = { kind: 'replied'; reply: Reply } | { kind: 'failed'; reason: string }

/** Of one hook's reason or context, in characters. */
const LONGEST_TEXT = 10_000

/** Hooks run one at a time, in the order of the settings. An abort rejects with the signal's reason. */
export class Hooks {
  readonly #config: Config
  readonly #scope: HookScope

  constructor(config: Config, scope: HookScope) {
    this.#config = config
    this.#scope = scope
  }

  matches(event: HookEvent, tool: string): boolean {
    return this.#matching(event, tool).length > 0
  }

  /** Each hook sees the arguments as the one before left them. The strictest decision stands. */
  async before(call: HookCall, signal: AbortSignal): Promise<HookVerdict> {
    let { args } = call
    let verdict: Pick<Reply, 'decision' | 'reason'> = {}
    const contexts: (string | undefined)[] = []
    for (const hook of this.#matching('PreToolUse', call.tool)) {
      const outcome = await this.#run(hook, 'PreToolUse', { ...call, args }, undefined, signal)
      const reply: Reply =
        outcome.kind === 'replied' ? outcome.reply : { decision: 'deny', reason: outcome.reason }
      contexts.push(reply.context)
      if (reply.decision === 'deny') {
        verdict = { decision: 'deny', reason: clip(reply.reason || 'A hook blocked this call') }
        break
      }
      if (reply.input) {
        args = this.#dialect(hook).args(call.tool, reply.input)
        // An earlier allow was for other arguments.
        if (verdict.decision === 'allow') verdict = {}
      }
      if (reply.decision && verdict.decision !== 'ask') {
        verdict = { decision: reply.decision, reason: reply.reason && clip(reply.reason) }
      }
    }
    return { ...verdict, args, context: joined(contexts) }
  }

  /** Text to add to the result. The call has happened, so a hook that fails is only reported. */
  async after(call: HookCall, result: string, signal: AbortSignal): Promise<string | undefined> {
    const notes: (string | undefined)[] = []
    for (const hook of this.#matching('PostToolUse', call.tool)) {
      const outcome = await this.#run(hook, 'PostToolUse', call, result, signal)
      if (outcome.kind === 'failed') notes.push(outcome.reason)
      else
        notes.push(
          outcome.reply.decision === 'deny' ? outcome.reply.reason : undefined,
          outcome.reply.context,
        )
    }
    return joined(notes)
  }

  #matching(event: HookEvent, tool: string): Hook[] {
    return this.#config[event].flatMap(({ matcher, hooks }) =>
      hooks.filter((hook) =>
        this.#dialect(hook)
          .names(tool)
          .some((name) => fitsMatcher(matcher, name)),
      ),
    )
  }

  #dialect(hook: Hook): Dialect {
    return hook.dialect === 'claude'
      ? claudeDialect(this.#scope.project, this.#scope.workspace)
      : NATIVE
  }

  async #run(
    hook: Hook,
    event: HookEvent,
    call: HookCall,
    result: string | undefined,
    signal: AbortSignal,
  ): Promise<Outcome> {
    const { project, agentFolder, sessionId, workspace } = this.#scope
    const dialect = this.#dialect(hook)
    const input = JSON.stringify({
      session_id: sessionId,
      cwd: workspace,
      hook_event_name: event,
      tool_name: dialect.names(call.tool)[0],
      tool_input: dialect.input(call.tool, call.args),
      tool_use_id: call.id,
      tool_response:
        result === undefined ? undefined : dialect.response(call.tool, call.args, result),
    })
    const env = {
      ...this.#scope.env,
      ...dialect.variables,
      [variable('PROJECT_DIR')]: project.root,
      [variable('AGENT_FOLDER')]: agentFolder,
      [variable('SESSION_ID')]: sessionId,
    }
    // Not in the workspace: that may be anyone's folder, and must not supply a hook's script.
    const ending = await runHook(
      {
        command: hook.command,
        timeoutSeconds: hook.timeout,
        cwd: project.root,
        env,
        input: `${input}\n`,
      },
      signal,
    )

    // The command is left out: it may hold a token, and this text goes to the model.
    const failed = (how: string): Outcome => ({ kind: 'failed', reason: `A ${event} hook ${how}` })
    if (ending.kind === 'failed') return failed(ending.reason)
    const stderr = ending.stderr.trim()
    if (ending.code === 2) return { kind: 'replied', reply: { decision: 'deny', reason: stderr } }
    const reply = ending.code === 0 ? readReply(ending.stdout) : undefined
    if (reply) return { kind: 'replied', reply }
    if (ending.code === 0 && ending.cut) return failed('printed too long a reply')
    if (dialect.lenient) return { kind: 'replied', reply: {} }
    return failed(
      ending.code === 0
        ? 'printed an invalid reply'
        : `exited with ${ending.code}${stderr && `: ${stderr}`}`,
    )
  }
}

/** The command lines of all hooks, whose scripts the policy protects. */
export function hookCommands(config: Config): string[] {
  return Object.values(config).flatMap((groups) =>
    groups.flatMap(({ hooks }) => hooks.map(({ command }) => command)),
  )
}

function fitsMatcher(matcher: string, name: string): boolean {
  if (matcher.trim() === '' || matcher === '*') return true
  return namesInMatcher(matcher)?.includes(name) ?? new RegExp(matcher).test(name)
}

function joined(texts: (string | undefined)[]): string | undefined {
  return texts.flatMap((text) => (text ? [clip(text)] : [])).join('\n') || undefined
}

function clip(text: string): string {
  return text.length > LONGEST_TEXT
    ? `${withoutLastWord(text.slice(0, LONGEST_TEXT))}… [cut]`
    : text
}
