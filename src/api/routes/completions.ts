// Agents as models, in the shapes of the chat-completions API.
import { Type, type Static } from 'typebox'
import { brand } from '../../definitions/brand.ts'
import { CompletionRequest, startCompletion } from '../../runtime/completions.ts'
import { cancel } from '../../runtime/control.ts'
import { RequestError } from '../../runtime/error.ts'
import { awaitRun } from '../../runtime/runs.ts'
import type { Runtime } from '../../runtime/runtime.ts'
import type { RunView } from '../../runtime/views.ts'
import { ok, route, type Reply } from '../route.ts'

const EVENT_STREAM = 'text/event-stream'

const Model = Type.Object({
  id: Type.String(),
  object: Type.Literal('model'),
  created: Type.Integer(),
  owned_by: Type.String(),
})

const Completion = Type.Object(
  {
    id: Type.String({ description: "The run's id." }),
    object: Type.Literal('chat.completion'),
    created: Type.Integer(),
    model: Type.String(),
    choices: Type.Array(
      Type.Object({
        index: Type.Integer(),
        message: Type.Object({ role: Type.Literal('assistant'), content: Type.String() }),
        finish_reason: Type.Literal('stop'),
      }),
    ),
    usage: Type.Object({
      prompt_tokens: Type.Integer(),
      completion_tokens: Type.Integer(),
      total_tokens: Type.Integer(),
      prompt_tokens_details: Type.Object({ cached_tokens: Type.Integer() }),
    }),
  },
  { title: 'Completion' },
)
type Completion = Static<typeof Completion>

export const completionRoutes = [
  route({
    method: 'GET',
    path: '/v1/models',
    summary: 'List the agents that chat, as models',
    response: Type.Object({ object: Type.Literal('list'), data: Type.Array(Model) }),
    async handle({ runtime }) {
      const common = { created: Math.floor(runtime.startedAt / 1000), owned_by: brand.product }
      const data = runtime.services.catalog
        .agents()
        .filter((it) => 'agent' in it && it.agent.modes.chat)
        .map(({ name }) => ({ id: name, object: 'model' as const, ...common }))
      return ok({ object: 'list' as const, data })
    },
  }),
  route({
    method: 'POST',
    path: '/v1/chat/completions',
    summary: 'Have an agent answer a conversation, in a new session',
    body: CompletionRequest,
    response: Type.Union([Completion, Type.String({ contentMediaType: EVENT_STREAM })]),
    async handle({ runtime, body, once, signal }) {
      const id = await startCompletion(runtime, body, once)
      const run = await awaitRun(runtime, { id }, { seconds: Infinity, signal }).catch(
        runtime.engine.report,
      )
      if (signal.aborted && !run?.endedAt) await abandon(runtime, id)
      if (!run?.settled) {
        return failure(
          'run_unfinished',
          `The run ${id} has not ended. It goes on without this request.`,
        )
      }
      if (run.error) return failure(run.error.code, `The run ${id} failed: ${run.error.message}`)
      if (run.status === 'cancelled') return failure('cancelled', `The run ${id} was cancelled.`)
      const completion = completionOf(run)
      return body.stream ? streamed(completion, body.stream_options?.include_usage) : ok(completion)
    },
  }),
]

/** It may have ended meanwhile. */
async function abandon(runtime: Runtime, id: string): Promise<void> {
  await cancel(runtime, { id }).catch((error: unknown) => {
    if (!(error instanceof RequestError)) throw error
  })
}

/** Clients send a request again after 408, 409, 429 and 5xx, and the agent would do it all again. */
function failure(code: string, message: string): Reply<never> {
  const bytes = Buffer.from(JSON.stringify({ error: { code, message } }))
  return { status: 422, raw: { contentType: 'application/json; charset=utf-8', bytes } }
}

function completionOf(run: RunView): Completion {
  const { input, output, cache } = run.tokenUsage
  const message = { role: 'assistant', content: answerOf(run) } as const
  return {
    id: run.id,
    object: 'chat.completion',
    created: Math.floor(Date.parse(run.createdAt) / 1000),
    model: run.agent,
    choices: [{ index: 0, message, finish_reason: 'stop' }],
    usage: {
      prompt_tokens: input,
      completion_tokens: output,
      total_tokens: input + output,
      prompt_tokens_details: { cached_tokens: cache },
    },
  }
}

function answerOf({ id, waiting, output }: RunView): string {
  if (!waiting) return typeof output === 'string' ? output : JSON.stringify(output)
  return `The run ${id} needs a person (${waiting.reason}). To see what for: ${brand.command} show ${id}`
}

/** Only an answer that is committed is sent, so it comes in one piece. */
function streamed({ choices, usage, ...head }: Completion, withUsage = false): Reply<never> {
  const chunks = [
    {
      choices: choices.map(({ index, message }) => ({
        index,
        delta: message,
        finish_reason: null,
      })),
    },
    { choices: choices.map(({ index, finish_reason }) => ({ index, delta: {}, finish_reason })) },
    ...(withUsage ? [{ choices: [], usage }] : []),
  ].map((chunk) => JSON.stringify({ ...head, object: 'chat.completion.chunk', ...chunk }))
  const text = [...chunks, '[DONE]'].map((data) => `data: ${data}\n\n`).join('')
  return { status: 200, raw: { contentType: EVENT_STREAM, bytes: Buffer.from(text) } }
}
