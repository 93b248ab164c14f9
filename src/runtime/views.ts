// What clients are shown. Each schema is the type here and the documentation in the API.
import { Type, type Static, type TSchema } from 'typebox'

export const nullable = <Schema extends TSchema>(schema: Schema) =>
  Type.Union([schema, Type.Null()])

export const Time = Type.String({ format: 'date-time' })
const Anything = Type.Record(Type.String(), Type.Unknown())

export function time(at: number): string
export function time(at: number | null): string | null
export function time(at: number | null): string | null {
  return at === null ? null : new Date(at).toISOString()
}

export const Status = Type.Enum([
  'pending',
  'running',
  'waiting',
  'completed',
  'failed',
  'cancelled',
])

export const RunView = Type.Object(
  {
    id: Type.String(),
    agent: Type.String(),
    mode: Type.String(),
    sessionId: Type.String(),
    parentId: nullable(Type.String()),
    forkedFrom: nullable(Type.Object({ runId: Type.String(), step: nullable(Type.Integer()) })),
    status: Status,
    input: Type.String(),
    output: Type.Unknown({
      description: 'Text, or with an outputSchema, JSON. Null until completed.',
    }),
    error: nullable(Type.Object({ code: Type.String(), message: Type.String() })),
    waiting: nullable(
      Type.Object({
        id: Type.String(),
        reason: Type.String(),
        detail: Anything,
        until: nullable(Time),
      }),
    ),
    settled: Type.Boolean({
      description: 'It has ended, or it or a run that it waits for needs a person.',
    }),
    verdict: Type.Optional(
      Type.Enum(['ok', 'alert', 'none', 'skipped'], { description: 'Of a completed tick.' }),
    ),
    priority: Type.Integer(),
    tags: Type.Array(Type.String()),
    iterations: Type.Integer(),
    tokenUsage: Type.Object({
      input: Type.Integer(),
      output: Type.Integer(),
      cache: Type.Integer(),
      cost: nullable(Type.Number()),
      estimated: Type.Optional(Type.Boolean()),
    }),
    progressState: Type.Object({
      type: Type.Enum(['iteration', 'custom']),
      data: Type.Optional(Type.Unknown()),
    }),
    createdAt: Time,
    startedAt: nullable(Time),
    endedAt: nullable(Time),
  },
  { title: 'Run' },
)
export type RunView = Static<typeof RunView>

export const StepView = Type.Object(
  {
    seq: Type.Integer(),
    name: Type.String(),
    attempt: Type.Integer(),
    outcome: Type.Enum(['ok', 'failed', 'waiting', 'interrupted', 'stopped', 'cancelled']),
    startedAt: Time,
    endedAt: Time,
    detail: Anything,
  },
  { title: 'Step' },
)
export type StepView = Static<typeof StepView>

export const EventView = Type.Object(
  { seq: Type.Integer(), type: Type.String(), at: Time },
  { title: 'Event', additionalProperties: true },
)
export type EventView = Static<typeof EventView> & Record<string, unknown>

export const SessionView = Type.Object(
  {
    id: Type.String(),
    agent: Type.String(),
    mode: Type.String(),
    title: nullable(Type.String()),
    workspace: Type.String(),
    allow: Type.Array(Type.String()),
    activeRunId: nullable(Type.String()),
    createdAt: Time,
    updatedAt: Time,
  },
  { title: 'Session' },
)
export type SessionView = Static<typeof SessionView>

export const MessageView = Type.Object(
  {
    seq: Type.Integer(),
    runId: Type.String(),
    at: Time,
    role: Type.Enum(['user', 'assistant', 'tool', 'note', 'summary']),
    content: Type.String(),
    from: Type.Optional(Type.String({ description: 'The agent that sent a user message.' })),
    images: Type.Optional(Type.Integer()),
    reasoning: Type.Optional(Type.String()),
    toolCalls: Type.Optional(
      Type.Array(Type.Object({ name: Type.String(), arguments: Type.String() })),
    ),
    tool: Type.Optional(Type.String()),
    index: Type.Optional(
      Type.Integer({ description: 'Which call of the reply before it answers.' }),
    ),
    failed: Type.Optional(Type.Boolean()),
  },
  { title: 'Message' },
)
export type MessageView = Static<typeof MessageView>

export const AgentView = Type.Object(
  {
    name: Type.String(),
    description: Type.String(),
    source: Type.Optional(Type.String()),
    folder: Type.Optional(Type.String()),
    model: Type.Optional(Type.String()),
    modes: Type.Record(Type.String(), Anything, {
      description: 'The enabled ones, with their settings.',
    }),
    error: nullable(Type.String({ description: 'Why it cannot be run.' })),
    warnings: Type.Array(Type.String()),
  },
  { title: 'Agent' },
)
export type AgentView = Static<typeof AgentView>

export const DaemonView = Type.Object(
  {
    name: Type.String(),
    status: Type.Enum(['running', 'stopped', 'error']),
    error: nullable(Type.String()),
    cron: nullable(Type.String()),
    timezone: nullable(Type.String()),
    nextTickAt: nullable(Time),
    lastTick: nullable(
      Type.Object({
        runId: nullable(Type.String()),
        at: Time,
        verdict: Type.Enum(['ok', 'alert', 'skipped', 'failed', 'cancelled']),
        text: Type.String(),
      }),
    ),
    incident: nullable(Type.Object({ text: Type.String(), since: Time })),
    undelivered: Type.Integer({ description: 'Alerts that a route has yet to take.' }),
  },
  { title: 'Daemon' },
)
export type DaemonView = Static<typeof DaemonView>

export const StatusView = Type.Object(
  {
    version: Type.String(),
    pid: Type.Integer(),
    project: Type.String(),
    instance: Type.String(),
    startedAt: Time,
    model: nullable(Type.String()),
    problem: nullable(Type.String({ description: 'Why no run can be created.' })),
    runs: Type.Record(Type.String(), Type.Integer(), { description: 'How many have each status.' }),
  },
  { title: 'Status' },
)
export type StatusView = Static<typeof StatusView>

export function PageOf<Item extends TSchema>(item: Item) {
  return Type.Object({ items: Type.Array(item), nextCursor: nullable(Type.String()) })
}

export interface Page<Item> {
  items: Item[]
  nextCursor: string | null
}
