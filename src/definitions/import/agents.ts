// Agents.
import { join } from 'node:path'
import { AgentFile, type ModeSettings } from '../agent-file.ts'
import { packageRoot } from '../brand.ts'
import { splitRule } from '../claude-rules.ts'
import { invalid } from '../error.ts'
import { explore } from '../explore.ts'
import type { FrontMatter } from '../front-matter.ts'
import { Reader } from '../reader.ts'
import { conform, type Written } from '../schema.ts'
import { convertHooks } from './hooks.ts'
import { Names, safeName } from './names.ts'
import type { PermissionConverter } from './permissions.ts'
import type { Source } from './source.ts'
import { convertToolLists } from './tool-lists.ts'

export interface PlannedAgent {
  name: string
  description: string
  instructions: string
  /** The settings of every mode that it gets. */
  mode: Written<ModeSettings>
}

/** What an agent is converted against. */
interface Surroundings {
  source: Source
  permissions: PermissionConverter
  skills: string[]
}

/** A colour is for their terminal, and every agent has a memory here. */
const KNOWN = [
  'name',
  'description',
  'tools',
  'allowedTools',
  'disallowedTools',
  'model',
  'maxTurns',
  'skills',
  'mcpServers',
  'hooks',
  'permissionMode',
  'color',
  'memory',
]

export function convertAgents(around: Surroundings): PlannedAgent[] {
  const { source } = around
  const names = new Names()
  return source.markdown('.claude/agents').flatMap((file) => {
    const agent = source.attempt(file, () => {
      const page = source.page(file)
      const written = page.text('name')
      if (written === undefined) throw invalid(file, 'has no name, so it is not an agent')
      const name = names.claim(agentCalled(written))
      if (name === undefined) throw invalid(file, 'its name is taken, or has no letter in it')
      const description = page.text('description') ?? ''
      const mode = convertMode(page, file, around)
      return { name, description, instructions: page.body || description, mode }
    })
    return agent ?? []
  })
}

/** In Claude Code one talks to no agent in particular. This one takes that place. */
export function generalAgent(): PlannedAgent {
  const name = 'assistant'
  const folder = join(packageRoot, 'agents.example', 'agents', name)
  const reader = new Reader()
  const { description = '' } = conform(AgentFile, reader.json(join(folder, 'agent.json')), folder)
  const instructions = reader.text(join(folder, 'AGENT.md'))?.trim() ?? ''
  return { name, description, instructions, mode: {} }
}

/** Our name for one of their agents. Both of their built-in readers are our one. */
export function agentCalled(name: string): string {
  return name === 'Explore' || name === 'Plan' ? explore.name : safeName(name)
}

/** Their models are not at the endpoint that is configured here, and would fail every run. */
export function skipModel(source: Source, page: FrontMatter, file: string): void {
  const model = page.text('model') ?? 'inherit'
  if (model !== 'inherit') source.skip(`${file}: model ${model}`, 'the main model is used')
}

function convertMode(page: FrontMatter, file: string, around: Surroundings): Written<ModeSettings> {
  const { source, permissions } = around
  const skip = (what: string, why: string) => source.skip(`${file}: ${what}`, why)
  skipModel(source, page, file)
  for (const key of page.otherKeys(KNOWN)) skip(key, 'has no equivalent')

  const removed = page.list('disallowedTools') ?? []
  const permissionMode = page.text('permissionMode') ?? 'default'
  if (permissionMode === 'plan') removed.push('Write', 'Edit')
  else if (permissionMode !== 'default') skip('permissionMode', 'has no equivalent')
  const isWhole = (entry: string) => splitRule(entry).spec === undefined
  const { allowedAgents, ...tools } = convertToolLists(
    page.list('tools') ?? page.list('allowedTools'),
    removed.filter(isWhole),
    (entry, why) => skip(`tool ${entry}`, why),
  )

  const partly = removed.filter((entry) => !isWhole(entry))
  const { deny, ask } = permissions.restrictions(file, { deny: partly })
  if (page.text('hooks')) {
    const obstacle = 'hooks belong to the project, not to one agent'
    ask.push(...convertHooks(page.value('hooks'), file, { source, permissions, obstacle }).ask)
  }

  const autoLoadSkills = (page.list('skills') ?? []).flatMap((written) => {
    if (around.skills.includes(safeName(written))) return safeName(written)
    skip(`skill ${written}`, 'it is not in the imported folder')
    return []
  })
  const definesServers = page.text('mcpServers')?.includes(':')
  if (definesServers) skip('mcpServers', 'servers are defined in the settings, not in an agent')
  const mcpServers = definesServers ? [] : (page.list('mcpServers') ?? [])

  const maxTurns = page.text('maxTurns')
  if (maxTurns !== undefined && !/^[1-9]\d{0,8}$/.test(maxTurns)) {
    throw invalid(file, 'maxTurns must be a whole number above 0')
  }
  return {
    ...tools,
    ...(allowedAgents && { allowedAgents: allowedAgents.map(agentCalled) }),
    ...(autoLoadSkills.length > 0 && { autoLoadSkills }),
    ...(mcpServers.length > 0 && { mcpServers }),
    ...(deny.length + ask.length > 0 && { permissions: { deny, ask: [...new Set(ask)] } }),
    ...(maxTurns && { maxIterations: Number(maxTurns) }),
  }
}
