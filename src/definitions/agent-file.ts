// The schema of agent.json.
import { type Static, Type } from 'typebox'
import { brand } from './brand.ts'
import { budget } from './budget.ts'
import { daemonKeys } from './daemon.ts'
import { Permissions } from './permissions.ts'
import { providerKeys } from './provider.ts'
import { closed, schemaKey, section, strings } from './schema.ts'

function toolNames(description: string) {
  const name = Type.String({
    pattern: '^([\\w.-]+\\*?|\\*)$',
    patternErrorMessage: 'must be one tool name, such as bash; rules belong under permissions',
  })
  return Type.Array(name, { description, default: [] })
}

export const ModeEntry = closed({
  enabled: Type.Boolean({ description: 'Whether the agent offers this mode.', default: true }),
  tools: toolNames('The only tools that it may use. Empty means all.'),
  disallowedTools: toolNames('Tools that it may not use. ["*"] leaves none.'),
  allowedAgents: strings('The only agents that it may call on. Empty means all.'),
  disallowedAgents: strings('Agents that it may not call on. ["*"] leaves none.'),
  skills: strings('The only skills that it may use. Empty means all.'),
  disallowedSkills: strings('Skills that it may not use. ["*"] leaves none.'),
  autoLoadSkills: strings('Skills that are loaded whole from the start.'),
  mcpServers: strings('The only MCP servers whose tools it gets. Empty means all.'),
  permissions: Permissions,
  maxIterations: Type.Integer({ description: 'Model calls in a run.', default: 200, minimum: 1 }),
  maxDurationSeconds: Type.Optional(
    Type.Number({ description: 'Active time in a run; waits do not count.', exclusiveMinimum: 0 }),
  ),
  budget: budget('What a run, and all that it starts, may spend.'),
})
export const DaemonEntry = closed({ ...ModeEntry.properties, ...daemonKeys })

export type ModeSettings = Omit<Static<typeof ModeEntry>, 'enabled'>

/** Only one list of a pair may be filled. */
export const LIST_PAIRS = [
  ['tools', 'disallowedTools'],
  ['allowedAgents', 'disallowedAgents'],
  ['skills', 'disallowedSkills'],
] as const

export const AgentFile = closed(
  {
    ...schemaKey,
    name: Type.Optional(
      Type.String({
        description: "The folder's name unless set.",
        maxLength: 255,
        pattern: '^[^./\\\\\\x00-\\x1f][^/\\\\\\x00-\\x1f]*$',
        patternErrorMessage: 'must be a plain name, with no slash and no leading dot',
      }),
    ),
    description: Type.String({ description: 'What the agent is for.', default: '' }),
    model: Type.Optional(
      Type.String({
        description: "A key of models in the settings, or a model's id at main's endpoint.",
        minLength: 1,
      }),
    ),
    temperature: Type.Optional(
      Type.Number({ description: 'Sent only if set.', minimum: 0, maximum: 2 }),
    ),
    ...providerKeys,
    skillDiscovery: Type.Boolean({
      description: 'List the names and descriptions of its skills in the prompt.',
      default: true,
    }),
    memory: section('What the agent keeps between sessions.', {
      enabled: Type.Boolean({ description: 'Whether it has a memory.', default: true }),
      maxLines: Type.Integer({ description: 'The length of MEMORY.md.', default: 200, minimum: 1 }),
      extractBeforeCompaction: Type.Boolean({
        description: 'Save what is worth keeping before a transcript is summarised.',
        default: true,
      }),
    }),
    modes: Type.Optional(
      closed(
        {
          chat: Type.Optional(ModeEntry),
          task: Type.Optional(ModeEntry),
          subagent: Type.Optional(ModeEntry),
          daemon: Type.Optional(DaemonEntry),
        },
        { description: 'The ways in which it can be invoked. Without this key, all but daemon.' },
      ),
    ),
  },
  { title: `${brand.product} agent` },
)
export type AgentFile = Static<typeof AgentFile>
export type AgentMemory = AgentFile['memory']
