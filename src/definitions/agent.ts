// What an agent is, once loaded.
import type { AgentMemory, ModeSettings } from './agent-file.ts'
import type { DaemonSettings } from './daemon.ts'
import { DefinitionError } from './error.ts'
import type { Program, Projection } from './provider.ts'

export type { ModeSettings } from './agent-file.ts'

export const MODES = ['chat', 'task', 'subagent', 'daemon'] as const
export type Mode = (typeof MODES)[number]

/** Plain JSON, since a run stores the definition that it started with. */
export interface Agent {
  name: string
  description: string
  folder: string
  source: 'project' | 'home' | 'built-in'
  model?: string
  temperature?: number
  /** The program that takes its turns, if it is hosted. */
  provider?: Program
  projection?: Projection
  providerTimeoutSeconds?: number
  skillDiscovery: boolean
  memory: AgentMemory
  /** Its AGENT.md. */
  instructions: string
  /** Its SOUL.md. */
  soul?: string
  /** The project's AGENT.md, which every agent gets. */
  sharedInstructions?: string
  /** The enabled modes only. */
  modes: Partial<Record<Mode, ModeSettings>>
  /** What only the daemon mode has, if that is enabled. */
  daemon?: DaemonSettings
}

export type ListedAgent = { name: string; agent: Agent } | { name: string; error: string }

export function modeOf(agent: Agent, mode: Mode): ModeSettings {
  const settings = agent.modes[mode]
  if (settings) return settings
  const offered = Object.keys(agent.modes).join(', ') || 'none'
  throw new DefinitionError(
    'mode_disabled',
    `The agent "${agent.name}" does not offer ${mode} mode (it offers ${offered}). ` +
      `To enable it, put "${mode}": { "enabled": true } under "modes" in its agent.json.`,
  )
}

/** Reads a pair of lists such as `tools` and `disallowedTools`. A final `*` matches any rest. */
export function permits(
  allowed: readonly string[],
  disallowed: readonly string[],
  name: string,
): boolean {
  const matches = (entry: string) =>
    entry.endsWith('*') ? name.startsWith(entry.slice(0, -1)) : entry === name
  return !disallowed.some(matches) && (allowed.length === 0 || allowed.some(matches))
}
