// Finds agents and reads them from their folders.
import { join } from 'node:path'
import { AgentFile, DaemonEntry, LIST_PAIRS, ModeEntry, type ModeSettings } from './agent-file.ts'
import { type Agent, type ListedAgent, MODES } from './agent.ts'
import { packageRoot } from './brand.ts'
import { DefinitionError, invalid } from './error.ts'
import { explore } from './explore.ts'
import { findNamed, missingFile, type NamedFolder, namedFolders } from './named-folders.ts'
import { nearest } from './nearest.ts'
import { checkRules } from './permissions.ts'
import { resolvePath, type Project } from './project.ts'
import { programOf, type Program } from './provider.ts'
import type { Reader } from './reader.ts'
import { CLAUDE_TOOLS } from './rules.ts'
import { conform, withDefaults, type Written } from './schema.ts'
import { quote } from './wording.ts'

/** A definitions folder. Lists of them go from the one that wins a name to the one that loses. */
export interface Source {
  kind: 'project' | 'home'
  folder: string
}

const MANIFEST = 'agent.json'

export function readAgent(reader: Reader, sources: Source[], name: string): Agent {
  for (const source of sources) {
    const found = findNamed(reader, join(source.folder, 'agents'), MANIFEST, name)
    if (found) return withShared(reader, sources, fromFolder(reader, found, source))
  }
  if (name === explore.name) return withShared(reader, sources, builtIn())

  const names = agentNames(reader, sources)
  const meant = nearest(name, names)
  const hint = meant ? `Did you mean "${meant}"?` : `The agents are: ${names.join(', ')}.`
  throw new DefinitionError('agent_not_found', `There is no agent ${quote(name)}. ${hint}`)
}

export function listAgents(reader: Reader, sources: Source[]): ListedAgent[] {
  return agentNames(reader, sources).map((name) => {
    try {
      return { name, agent: readAgent(reader, sources, name) }
    } catch (error) {
      if (error instanceof DefinitionError) return { name, error: error.message }
      throw error
    }
  })
}

function agentNames(reader: Reader, sources: Source[]): string[] {
  const found = sources.flatMap(({ folder }) =>
    namedFolders(reader, join(folder, 'agents'), MANIFEST),
  )
  return [...new Set([...found, explore].map(({ name }) => name))]
}

function fromFolder(reader: Reader, { name, folder, clash }: NamedFolder, source: Source): Agent {
  if (clash) throw clash
  const file = join(folder, MANIFEST)
  const written = reader.json(file)
  // agent.json is optional, but passing over a misnamed one would lift all its restrictions.
  if (!written && reader.files(folder).some((it) => /^agents?\.json(c|5|\.txt)?$/i.test(it))) {
    throw missingFile(reader, folder, MANIFEST)
  }
  if (written && reader.text(file)?.trim() === '') {
    throw invalid(
      file,
      'is empty, which would lift any restriction that it had. Write {} or delete it',
    )
  }
  const settings = settingsOf(conform(AgentFile, written ?? {}, file), file, folder)

  const instructions = readInstructions(reader, join(folder, 'AGENT.md'), folder)
  if (instructions === undefined) throw missingFile(reader, folder, 'AGENT.md')
  const soul = reader.text(join(folder, 'SOUL.md'))?.trim()
  return { name, ...settings, folder, source: source.kind, instructions, ...(soul && { soul }) }
}

function builtIn(): Agent {
  const { name, file, instructions } = explore
  // An agent may read its own folder, so this one is a place where nothing is.
  const folder = join(packageRoot, 'built-in', name)
  return { name, ...settingsOf(file, name, folder), folder, source: 'built-in', instructions }
}

function withShared(reader: Reader, sources: Source[], agent: Agent): Agent {
  const project = sources.find(({ kind }) => kind === 'project')
  const shared = project && readInstructions(reader, join(project.folder, 'AGENT.md'), agent.folder)
  return shared ? { ...agent, sharedInstructions: shared } : agent
}

function readInstructions(reader: Reader, file: string, agentFolder: string): string | undefined {
  const text = reader.text(file)
  return text && withAgentFolder(text, agentFolder).trim()
}

function withAgentFolder(text: string, agentFolder: string): string {
  return text.replace(/\$AGENT_FOLDER\b|\$\{AGENT_FOLDER\}/g, () => agentFolder)
}

/** A daemon's checklist. There is no text if there is no file. */
export function readChecklist(reader: Reader, project: Project, { name, folder, daemon }: Agent) {
  const named = daemon?.heartbeatFile?.replaceAll('<agent>', () => name)
  const path = named
    ? resolvePath(project.root, withAgentFolder(named, folder), project.env)
    : join(project.folder, 'heartbeats', `${name}.md`)
  return { path, text: readInstructions(reader, path, folder) }
}

function settingsOf(written: Written<AgentFile>, file: string, folder: string) {
  const { $schema: _schema, name: _name, provider, ...settings } = withDefaults(AgentFile, written)
  checkHosting(written, file)
  const listed = written.modes ?? { chat: {}, task: {} }
  const modes: Agent['modes'] = {}
  for (const mode of MODES) {
    const entry = mode === 'subagent' ? (listed.subagent ?? listed.chat) : listed[mode]
    if (!entry) continue
    const { enabled, ...filled } = withDefaults(ModeEntry, entry)
    checkMode(filled, file, `modes.${mode}`)
    if (enabled) modes[mode] = filled
  }
  const daemon = modes.daemon && withDefaults(DaemonEntry, listed.daemon ?? {})
  const hosting = provider && { provider: inFolder(programOf(provider), folder) }
  return { ...settings, ...hosting, modes, ...(daemon && { daemon }) }
}

function inFolder({ command, args = [], env = {} }: Program, folder: string): Program {
  const placed = (text: string) => withAgentFolder(text, folder)
  const variables = Object.entries(env).map(([name, value]) => [name, placed(value)] as const)
  return { command: placed(command), args: args.map(placed), env: Object.fromEntries(variables) }
}

/** A key that would have no effect is a mistake. */
function checkHosting(written: Written<AgentFile>, file: string): void {
  const given = (...keys: (keyof AgentFile)[]) => keys.find((key) => written[key] !== undefined)
  const native = written.provider && given('model', 'temperature')
  if (native) throw invalid(file, `${native} does not go with provider, which chooses its own`)
  const hosted = !written.provider && given('projection', 'providerTimeoutSeconds')
  if (hosted) throw invalid(file, `${hosted} needs a provider`)
}

function checkMode(mode: ModeSettings, file: string, key: string): void {
  checkRules(mode.permissions, file, `${key}.permissions`)
  for (const [allowed, disallowed] of LIST_PAIRS) {
    if (mode[allowed].length > 0 && mode[disallowed].length > 0) {
      throw invalid(file, `${key} has both ${allowed} and ${disallowed}; keep only one`)
    }
  }
  // Disallowing "Bash" would look like a restriction, and leave bash on offer.
  for (const name of [...mode.tools, ...mode.disallowedTools]) {
    const ours = CLAUDE_TOOLS.get(name)
    if (ours) throw invalid(file, `${key} lists the tool "${name}" (did you mean "${ours}"?)`)
  }
}
