// The permission rules and hooks of a run, as they are on disk now.
import type { Agent, Mode } from '../definitions/agent.ts'
import type { Permissions } from '../definitions/permissions.ts'
import { readSession } from '../engine/records.ts'
import { hookCommands, Hooks } from '../policy/hooks.ts'
import { Policy, type PolicyOptions } from '../policy/policy.ts'
import { mcpCommands } from '../tools/mcp/servers.ts'
import type { Frame } from './frame.ts'
import { presentAgent } from './present-agent.ts'
import type { Services } from './services.ts'
import type { SessionData } from './state.ts'
import { skillsOf } from './toolbox.ts'

export async function policyOf(frame: Frame): Promise<Policy> {
  const { state, context, services, agent, mode, session } = frame
  const own = currentRules(services, agent, mode)
  const rules = { deny: [...own.deny], ask: [...own.ask], allow: [...own.allow, ...session.allow] }
  const skills = skillsOf(frame)
  for (const { name, allowedTools } of state.invoked ? skills : []) {
    if (state.invoked?.includes(name)) rules.allow.push(...allowedTools)
  }
  for (const ancestor of state.lineage) {
    if (ancestor.definition === state.definition && ancestor.mode === mode) continue
    const stored = (await context.document(ancestor.definition)) as Agent
    const { deny, ask } = currentRules(services, stored, ancestor.mode)
    rules.deny.push(...deny)
    rules.ask.push(...ask)
  }
  for (const id of state.sessions) {
    if (id === context.session.id) continue
    const origin = await context.read((sql) => readSession(sql, id))
    if (origin) rules.allow.push(...(origin.data as SessionData).allow)
  }
  const readable = [agent.folder, ...skills.map(({ folder }) => folder)]
  const scope = { workspace: session.workspace, readable, own: ownFolders(frame) }
  return policyFor(services, rules, scope)
}

/** The rules of the settings, with some more. */
export function policyFor(
  { catalog, guard }: Services,
  { deny, ask, allow }: Permissions,
  { workspace, readable, own }: Pick<PolicyOptions, 'workspace' | 'readable' | 'own'>,
): Policy {
  const { permissions, hooks, mcpServers } = catalog.settings()
  const rules = {
    deny: [...permissions.deny, ...deny],
    ask: [...permissions.ask, ...ask],
    allow: [...permissions.allow, ...allow],
  }
  return new Policy({
    workspace,
    readable,
    own,
    rules,
    guard,
    project: catalog.project,
    commands: () => [
      ...hookCommands(hooks),
      ...mcpCommands(mcpServers, catalog.project.env),
      ...catalog
        .agents()
        .flatMap((listed) =>
          'agent' in listed ? commandsOf(listed.agent, catalog.project.env) : [],
        ),
    ],
  })
}

/** A provider is given as an MCP server is. */
function commandsOf({ daemon, provider }: Agent, env: NodeJS.ProcessEnv): string[] {
  return [
    ...(daemon?.precheck ? [daemon.precheck] : []),
    ...(provider ? mcpCommands({ provider }, env) : []),
  ]
}

/** An agent that has been removed, or has lost the mode, keeps the rules that it had. */
function currentRules({ catalog }: Services, stored: Agent, mode: Mode): Permissions {
  const offer = presentAgent(catalog, stored).modes[mode] ?? stored.modes[mode]
  return offer?.permissions ?? { deny: [], ask: [], allow: [] }
}

export function ownFolders({ state, services, session }: Frame): string[] {
  return [session.workspace, ...state.sessions.map((id) => services.attachmentsOf(id))]
}

export function hooksOf({ context, services, agent, session }: Frame): Hooks {
  return new Hooks(services.catalog.settings().hooks, {
    project: services.catalog.project,
    agentFolder: agent.folder,
    sessionId: context.session.id,
    workspace: session.workspace,
    env: services.environment(),
  })
}
