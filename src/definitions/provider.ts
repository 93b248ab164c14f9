// The keys of agent.json that hand an agent's turns to another program.
import { type Static, Type } from 'typebox'
import { closed, seconds } from './schema.ts'

const PRESETS = {
  claude: { command: 'claude-agent-acp', args: [] },
  codex: { command: 'codex-acp', args: [] },
  copilot: { command: 'copilot', args: ['--acp', '--stdio'] },
}

const PRESET_NAMES = ['claude', 'codex', 'copilot'] as const

const Program = closed({
  command: Type.String({ description: 'A program that speaks ACP over stdio.', minLength: 1 }),
  args: Type.Optional(Type.Array(Type.String(), { description: "The program's arguments." })),
  env: Type.Optional(
    Type.Record(Type.String(), Type.String(), {
      description: 'Variables for the program. Credentials reach it only through here.',
    }),
  ),
})

/** As written, variables and all. */
export type Program = Static<typeof Program>

const Projection = Type.Enum(
  ['session-brief', 'turn-full', 'turn-thin', 'file-brief', 'message-only'],
  { description: "How standing context reaches the provider; 'session-brief' by default." },
)
export type Projection = Static<typeof Projection>

export const providerKeys = {
  provider: Type.Optional(
    Type.Union([Type.Enum(PRESET_NAMES), Program], {
      description: 'The program that takes its turns, over the Agent Client Protocol.',
    }),
  ),
  projection: Type.Optional(Projection),
  providerTimeoutSeconds: Type.Optional(
    seconds('Seconds for which the provider may be silent in a turn; 1800 by default.'),
  ),
}

export function programOf(provider: keyof typeof PRESETS | Program): Program {
  return typeof provider === 'string' ? PRESETS[provider] : provider
}
