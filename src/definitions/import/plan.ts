// What importing a Claude Code project would bring. Planning only reads.
import { DefinitionError } from '../error.ts'
import { isFolder, type Project } from '../project.ts'
import type { SettingsLayer } from '../settings.ts'
import { convertAgents, generalAgent, type PlannedAgent } from './agents.ts'
import { convertInstructions } from './instructions.ts'
import { convertSettings } from './settings.ts'
import { convertSkills, type PlannedSkill } from './skills.ts'
import { type Skipped, Source } from './source.ts'

export interface ImportPlan {
  project: Project
  /** Never empty. */
  agents: PlannedAgent[]
  skills: PlannedSkill[]
  /** The project's AGENT.md. */
  instructions: string | undefined
  /** By file name. */
  settings: Map<string, SettingsLayer>
  skipped: Skipped[]
}

/** `folder` holds `.claude/`. Throws if it is no folder, or if its settings cannot be read. */
export function planImport(folder: string, project: Project): ImportPlan {
  if (!isFolder(folder)) {
    throw new DefinitionError('project_not_found', `${folder} is not a folder.`)
  }
  const source = new Source(folder)
  const { layers: settings, permissions } = convertSettings(source, project)
  const instructions = convertInstructions(source)
  const skills = convertSkills(source, permissions)
  const agents = convertAgents({ source, permissions, skills: skills.map(({ name }) => name) })

  const found = settings.size + skills.length + agents.length + source.skipped.length
  if (found === 0 && instructions === undefined) {
    source.skip(source.root, 'has nothing to import in CLAUDE.md, .claude/ or .mcp.json')
  }
  if (agents.length === 0) agents.push(generalAgent())
  return { project, agents, skills, instructions, settings, skipped: source.skipped }
}
