// Writes what an import plan holds, wherever nothing is yet.
import { randomUUID } from 'node:crypto'
import { copyFileSync, mkdirSync, renameSync, rmSync, writeFileSync } from 'node:fs'
import { basename, dirname, join } from 'node:path'
import type { AgentFile } from '../agent-file.ts'
import type { Mode } from '../agent.ts'
import { brand } from '../brand.ts'
import { findNamed } from '../named-folders.ts'
import { Reader } from '../reader.ts'
import { Scaffold } from '../scaffold.ts'
import type { Written } from '../schema.ts'
import { SKILL_FILE } from '../skill.ts'
import type { PlannedAgent } from './agents.ts'
import type { ImportPlan } from './plan.ts'
import type { PlannedSkill } from './skills.ts'
import type { Skipped } from './source.ts'

export interface ImportOptions {
  /** An agent that gets no mode is left out. */
  modes(agentName: string): Mode[]
  dryRun: boolean
}

/** Paths are relative to the project's root. An agent or a skill counts as one. */
export interface ImportResult {
  created: string[]
  kept: string[]
  skipped: Skipped[]
}

export function applyImport(plan: ImportPlan, options: ImportOptions): ImportResult {
  const { project, instructions } = plan
  const scaffold = new Scaffold(project, 'import', options.dryRun)
  const skipped = [...plan.skipped]
  const reader = new Reader()

  // Restrictions come before the agents that they bind, in case the import is cut short.
  for (const [name, layer] of plan.settings) scaffold.addText(name, json(layer))
  if (instructions !== undefined) {
    scaffold.addText('AGENT.md', `${instructions}\n`)
    const shared = join(brand.folder, 'AGENT.md')
    const present = scaffold.kept.includes(shared) && reader.text(join(project.root, shared))
    if (present !== false && !present?.includes(instructions)) {
      skipped.push({ what: 'CLAUDE.md', why: `${shared} exists, with other instructions` })
    }
  }
  for (const skill of plan.skills) {
    scaffold.add(
      join('skills', skill.name),
      whole((folder) => writeSkill(folder, skill)),
    )
  }
  for (const agent of plan.agents) {
    const modes = options.modes(agent.name)
    // A new folder would take the name from an agent that has it by its agent.json.
    const namesake = findNamed(reader, join(project.folder, 'agents'), 'agent.json', agent.name)
    const path = join('agents', basename(namesake?.folder ?? agent.name))
    const write = whole((folder) => writeAgent(folder, agent, modes))
    if (modes.length > 0) scaffold.add(path, write)
    else skipped.push({ what: `agent ${agent.name}`, why: 'no mode was chosen' })
  }
  return { created: scaffold.created, kept: scaffold.kept, skipped }
}

/** A half-written folder would be kept by the next import, and half an agent has every tool. */
function whole(fill: (folder: string) => void): (target: string) => void {
  return (target) => {
    const draft = join(dirname(target), `.${randomUUID()}`)
    mkdirSync(draft)
    try {
      fill(draft)
      renameSync(draft, target)
    } finally {
      rmSync(draft, { recursive: true, force: true })
    }
  }
}

function writeSkill(folder: string, { text, files }: PlannedSkill): void {
  for (const { from, to } of files) {
    mkdirSync(dirname(join(folder, to)), { recursive: true })
    copyFileSync(from, join(folder, to))
  }
  writeFileSync(join(folder, SKILL_FILE), text)
}

function writeAgent(folder: string, agent: PlannedAgent, chosen: Mode[]): void {
  const modes: Written<AgentFile>['modes'] = {}
  for (const mode of chosen) modes[mode] = agent.mode
  // Unlisted, it would follow chat.
  if (modes.chat) modes.subagent ??= { enabled: false }
  writeFileSync(join(folder, 'agent.json'), json({ description: agent.description, modes }))
  writeFileSync(join(folder, 'AGENT.md'), `${agent.instructions}\n`)
}

function json(value: object): string {
  return `${JSON.stringify(value, null, 2)}\n`
}
