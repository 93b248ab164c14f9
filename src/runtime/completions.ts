// Agents as models. A chat client sends its whole conversation each time, so each request is a new
// session, whose transcript begins with the earlier messages.
import { Type, type Static } from 'typebox'
import { append } from '../context/entries.ts'
import { oneLine } from '../context/excerpt.ts'
import { storeDocument, toDocument } from '../engine/documents.ts'
import type { Effect } from '../engine/workflow.ts'
import type { Launch } from '../steps/launch.ts'
import { admit, launchIn, type Idempotency } from './admit.ts'
import { attach } from './attachments.ts'
import { runnable } from './create.ts'
import { RequestError } from './error.ts'
import type { Attachment } from './requests.ts'
import type { Runtime } from './runtime.ts'
import { seed } from './seed.ts'
import { nullable } from './views.ts'

const TITLE_CHARS = 60

// A transcript is measured against the window with its prompt, so the earlier messages need one
// before them. The run puts the agent's in its place before it calls the model.
const NO_SYSTEM = toDocument('')
const NO_TOOLS = toDocument([])
const NO_PROMPT = append('prompt', { system: NO_SYSTEM.hash, tools: NO_TOOLS.hash, loaded: [] })

const Part = Type.Object({
  type: Type.Enum(['text', 'image_url']),
  text: Type.Optional(Type.String()),
  image_url: Type.Optional(Type.Object({ url: Type.String() })),
})

const ClientMessage = Type.Object({
  role: Type.Enum(['system', 'developer', 'user', 'assistant']),
  content: Type.Optional(Type.Union([Type.String(), Type.Array(Part), Type.Null()])),
})
type ClientMessage = Static<typeof ClientMessage>

/** Open, since clients send much that is the agent's to decide, such as a temperature. */
export const CompletionRequest = Type.Object({
  model: Type.String({ description: "An agent's name." }),
  messages: Type.Array(ClientMessage, { minItems: 1, maxItems: 10_000 }),
  stream: Type.Optional(nullable(Type.Boolean())),
  stream_options: Type.Optional(
    nullable(Type.Object({ include_usage: Type.Optional(Type.Boolean()) })),
  ),
})
export type CompletionRequest = Static<typeof CompletionRequest>

export function startCompletion(runtime: Runtime, request: CompletionRequest, once?: Idempotency) {
  return admit(runtime, once, async () => {
    const { services } = runtime
    const agent = runnable(runtime, request.model, 'chat')
    const earlier = request.messages
      .map((message) => contentOf(message))
      .map((content) => ({ ...content, text: services.secrets().redact(content.text) }))
    const last = earlier.pop()
    if (last?.role !== 'user' || isEmpty(last)) {
      throw new RequestError(
        'invalid_request',
        "The last message must be the user's, and not empty.",
      )
    }
    const title = oneLine(last.text, TITLE_CHARS)
    const data = { workspace: services.catalog.project.root, allow: [], title }
    const target = { agent, mode: 'chat', session: { id: services.ids('ses'), data } } as const

    const appends: Effect[] = []
    for (const { role, text, attachments } of earlier.filter((it) => !isEmpty(it))) {
      if (role === 'assistant') {
        const reply = { origin: 'client', message: { role, content: text } }
        appends.push(append('assistant', { reply }))
      } else {
        // The one system message is the agent's, and a client's has no more weight than its user.
        const said = role === 'user' ? text : `Instructions for this conversation:\n${text}`
        appends.push(append('user', await attach(runtime, target, said, attachments)))
      }
    }
    const message = await attach(runtime, target, last.text, last.attachments)
    const spec: Launch = { ...target, message, input: last.text }

    return async (tx) => {
      const id = await launchIn(tx, runtime, spec)
      if (appends.length === 0) return id
      for (const document of [NO_SYSTEM, NO_TOOLS])
        await storeDocument(tx.sql, document, spec.session.id)
      await seed(tx, runtime, { id, sessionId: spec.session.id }, [NO_PROMPT, ...appends])
      return id
    }
  })
}

function contentOf({ role, content }: ClientMessage) {
  const parts = typeof content === 'string' ? [{ text: content, image_url: undefined }] : content
  const urls = role === 'assistant' ? [] : (parts ?? []).flatMap((it) => it.image_url?.url ?? [])
  return {
    role,
    text: (parts ?? []).flatMap(({ text }) => text ?? []).join('\n'),
    attachments: urls.map((url): Attachment => {
      const header = /^data:[^,]*;base64,/.exec(url)?.[0]
      return header ? { data: url.slice(header.length) } : { url }
    }),
  }
}

function isEmpty({ text, attachments }: ReturnType<typeof contentOf>): boolean {
  return text.trim() === '' && attachments.length === 0
}
