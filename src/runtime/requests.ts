// What clients may ask. Each schema is the type here, and the validation and documentation in the API.
import { Type, type Static, type TProperties } from 'typebox'
import { budget } from '../definitions/budget.ts'
import { closed } from '../definitions/schema.ts'
import { Priority, Tags } from '../tools/tasks.ts'
import { Status } from './views.ts'

export { SignalName } from '../tools/waiting.ts'

const { Optional } = Type

const Text = Type.String({ pattern: '\\S', patternErrorMessage: 'must not be empty' })
const Name = Type.String({ maxLength: 300, pattern: '^[^\\x00]*$' })
const Allow = Type.Array(Type.String({ maxLength: 10_000 }), {
  maxItems: 1000,
  description: 'Allow rules for the session and all that it starts.',
})

const Attachment = closed({
  filename: Optional(Type.String({ minLength: 1 })),
  contentType: Optional(Type.String()),
  data: Optional(Type.String({ description: 'Base64.' })),
  url: Optional(Type.String({ description: 'Instead of data.' })),
})
export type Attachment = Static<typeof Attachment>

const surroundings = {
  attachments: Optional(Type.Array(Attachment, { maxItems: 100 })),
  allow: Optional(Allow),
  workspace: Optional(Type.String({ minLength: 1, description: 'The folder that tools work in.' })),
}

const limits = {
  maxIterations: Optional(Type.Integer({ minimum: 1, maximum: 1e9 })),
  maxDurationSeconds: Optional(Type.Number({ exclusiveMinimum: 0, maximum: 1e9 })),
  budget: Optional(budget('What the run, and all that it starts, may spend.')),
}

export const TaskRequest = closed({
  input: Text,
  priority: Optional(Priority),
  tags: Optional(Tags),
  ...limits,
  outputSchema: Optional(Type.Object({}, { description: 'A JSON Schema for the output.' })),
  ...surroundings,
})
export type TaskRequest = Static<typeof TaskRequest>

const followup = Optional(Type.Boolean({ description: 'Hold it until the active run has ended.' }))

export const ChatRequest = closed({
  message: Text,
  sessionId: Optional(Name),
  followup,
  ...surroundings,
})
export type ChatRequest = Static<typeof ChatRequest>

export const MessageRequest = closed({ message: Text, followup })
export type MessageRequest = Static<typeof MessageRequest>

export const ForkRequest = closed({
  fromStep: Optional(
    Type.Integer({ minimum: 1, description: "From the start of this step's iteration." }),
  ),
  message: Optional(Text),
  model: Optional(Type.String({ minLength: 1, maxLength: 300 })),
  ...limits,
})
export type ForkRequest = Static<typeof ForkRequest>

export const RespondRequest = closed({
  waitId: Type.String(),
  approve: Optional(Type.Boolean()),
  message: Optional(Type.String()),
  allow: Optional(Allow),
})
export type RespondRequest = Static<typeof RespondRequest>

const wait = Optional(
  Type.Number({ minimum: 0, maximum: 86_400, description: 'Seconds to long-poll.' }),
)
const limit = Optional(Type.Integer({ minimum: 1, maximum: 1000 }))
const Seq = Type.Integer({ minimum: 0, maximum: 2 ** 31 - 1 })

function listing<Filters extends TProperties>(filters: Filters) {
  return closed({ limit, cursor: Optional(Name), ...filters })
}

export const WaitQuery = closed({ wait })
export const AgentsQuery = listing({})
export const SeqQuery = closed({ limit, cursor: Optional(Seq) })
export type SeqQuery = Static<typeof SeqQuery>
export const EventsQuery = closed({ limit, after: Optional(Seq), cursor: Optional(Seq), wait })
export type EventsQuery = Static<typeof EventsQuery>

export const RunsQuery = listing({
  status: Optional(Status),
  agent: Optional(Name),
  mode: Optional(Name),
  tag: Optional(Name),
  sessionId: Optional(Name),
  parentId: Optional(Name),
  needsPerson: Optional(Type.Boolean({ description: 'It is itself waiting for a person.' })),
})
export type RunsQuery = Static<typeof RunsQuery>

export const SessionsQuery = listing({ agent: Optional(Name), mode: Optional(Name) })
export type SessionsQuery = Static<typeof SessionsQuery>
