// What clients may ask of channels, and what they are shown.
import { Type, type Static } from 'typebox'
import { closed } from '../definitions/schema.ts'
import { ChatRequest, EventsQuery, SeqQuery } from '../runtime/requests.ts'
import { nullable, Time } from '../runtime/views.ts'

const { Optional } = Type

export const TASK_STATUSES = ['open', 'in_progress', 'in_review', 'done', 'cancelled'] as const

const words = (maxLength: number) =>
  Type.String({ maxLength, pattern: '\\S', patternErrorMessage: 'must not be empty' })
export const Id = Type.String({ maxLength: 100, pattern: '^[^\\x00]+$' })
const Name = Type.String({
  maxLength: 100,
  pattern: '^[^\\s<>\\x00-\\x1f]([^<>\\x00-\\x1f]*[^\\s<>\\x00-\\x1f])?$',
  patternErrorMessage: 'must be a name on one line, without < or >',
})

export const ChannelRequest = closed({
  name: words(200),
  agents: Type.Array(Name, { minItems: 1, maxItems: 100 }),
  people: Optional(Type.Array(Name, { maxItems: 1000 })),
  collaboration: Optional(Type.Boolean({ description: 'Agents may use send and mention.' })),
  workspace: ChatRequest.properties.workspace,
})
export type ChannelRequest = Static<typeof ChannelRequest>

export const PostRequest = closed({
  author: Name,
  body: words(1_000_000),
  replyTo: Optional(nullable(Id)),
  taskId: Optional(nullable(Id)),
  attachments: ChatRequest.properties.attachments,
})
export type PostRequest = Static<typeof PostRequest>

export const HistoryQuery = closed({
  limit: SeqQuery.properties.limit,
  before: Optional(Id),
  after: Optional(Id),
  cursor: Optional(Id),
  latest: Optional(Type.Boolean({ description: 'Begin at the end, and page backwards.' })),
  taskId: Optional(Id),
  wait: EventsQuery.properties.wait,
})
export type HistoryQuery = Static<typeof HistoryQuery>

export const TaskChanges = closed({
  title: Optional(words(300)),
  description: Optional(Type.String({ maxLength: 50_000 })),
  // Not an enum, because a wrong one has a code of its own.
  status: Optional(Type.String({ maxLength: 100, description: TASK_STATUSES.join(', ') })),
  assignee: Optional(nullable(Name)),
  heartbeatIntervalMs: Optional(nullable(Type.Integer({ minimum: 100, maximum: 1e11 }))),
  heartbeatPrompt: Optional(nullable(words(10_000))),
})
export type TaskChanges = Static<typeof TaskChanges>

export const NewTask = closed({ ...TaskChanges.properties, title: words(300) })
export type NewTask = Static<typeof NewTask>

export const PropertyRequest = closed({ value: Type.String() })

const Silence = Type.Object({
  agent: nullable(Type.String()),
  reason: Type.Enum(['not_addressed', 'blocked', 'hop_limit', 'agent_unavailable']),
  detail: Type.String(),
})
export type Silence = Static<typeof Silence>

export const PostView = Type.Object(
  {
    id: Type.String(),
    seq: Type.Integer({ description: 'Its place in its thread.' }),
    author: Type.String(),
    authorKind: Type.Enum(['person', 'agent']),
    body: Type.String(),
    replyTo: nullable(Type.String()),
    taskId: nullable(Type.String()),
    attachments: Type.Array(Type.String()),
    runId: nullable(Type.String({ description: 'The turn that wrote it.' })),
    woke: Type.Array(Type.Object({ agent: Type.String(), runId: Type.String() })),
    notWoken: Type.Array(Silence),
    createdAt: Time,
  },
  { title: 'ChannelMessage' },
)
export type Message = Static<typeof PostView>

export const TaskView = Type.Object(
  {
    id: Type.String(),
    seq: Type.Integer(),
    title: Type.String(),
    description: Type.String(),
    status: Type.Enum(TASK_STATUSES),
    assignee: nullable(Type.String()),
    participants: Type.Array(Type.String()),
    properties: Type.Record(Type.String(), Type.String()),
    heartbeatIntervalMs: nullable(Type.Integer()),
    heartbeatPrompt: nullable(Type.String()),
    createdAt: Time,
  },
  { title: 'ChannelTask' },
)
export type TaskView = Static<typeof TaskView>

export const ChannelView = Type.Object(
  {
    id: Type.String(),
    name: Type.String(),
    agents: Type.Array(Type.String()),
    people: Type.Array(Type.String()),
    collaboration: Type.Boolean(),
    workspace: Type.String(),
    createdAt: Time,
  },
  { title: 'Channel' },
)
export type ChannelView = Static<typeof ChannelView>

const TurnView = Type.Object({
  runId: Type.String(),
  taskId: nullable(Type.String()),
  status: Type.Enum(['running', 'waiting', 'blocked', 'responded', 'superseded', 'failed']),
  posted: Type.Boolean(),
  detail: nullable(Type.String({ description: 'The question, the wait or the error.' })),
})
export type TurnView = Static<typeof TurnView>

const CompactionView = Type.Object({ runId: Type.String(), status: Type.String(), at: Time })
export type CompactionView = Static<typeof CompactionView>

const Unheard = Type.Object({ messageId: Type.String(), reasons: Type.Array(Silence) })
export type Unheard = Static<typeof Unheard>

export const ChannelDetail = Type.Object(
  {
    ...ChannelView.properties,
    agentStates: Type.Array(
      Type.Object({
        agent: Type.String(),
        lastTurn: nullable(TurnView),
        lastCompaction: nullable(CompactionView),
      }),
    ),
    wokeNobody: nullable(Unheard),
  },
  { title: 'ChannelDetail' },
)
export type ChannelDetail = Static<typeof ChannelDetail>
