// A scripted chat-completions server that is as strict as the strictest real one.
import { EventEmitter, once } from 'node:events'
import { createServer, type IncomingHttpHeaders, type ServerResponse } from 'node:http'
import type { AddressInfo } from 'node:net'
import { imagesOf, refusalOf, textOf, type WireMessage, type WireRequest } from './model-rules.ts'

export interface Request {
  raw: string
  body: WireRequest
  headers: IncomingHttpHeaders
  messages: WireMessage[]
  /** How many assistant messages it holds. */
  turn: number
  /** The text of the first user message. */
  input: string
  /** The text of the last message. */
  last: string
  /** The texts of the tool messages. */
  results: string[]
  /** Resolves once the client has hung up or been answered. */
  closed: Promise<void>
}

/** An object is sent as JSON, a string as it is. */
type Arguments = object | string

interface Said {
  text?: string
  calls?: { name: string; args: Arguments; id?: string }[]
  finish?: string
  /** In the provider's shape (`prompt_tokens`…). Null sends none; the default follows the sizes. */
  usage?: object | null
  /** More fields for the message, such as `reasoning_content`. */
  extra?: object
}

interface Raw {
  status: number
  body?: unknown
  headers?: Record<string, string>
}

export type Answer = string | Said | Raw
export type Script = (request: Request) => Answer | Promise<Answer>

export interface ModelServer {
  /** The base URL, ending in `/v1`. */
  url: string
  /** Every request that came, refused ones included. */
  requests: Request[]
  /** Why each refused request was refused. A script that throws is recorded here too. */
  refusals: string[]
  /** How many requests were over the window. */
  overflows: number
  script: Script
  /** Resolves once `count` requests have come. */
  received(count: number): Promise<void>
  close(): Promise<void>
}

export function call(name: string, args: Arguments = {}): Said {
  return { calls: [{ name, args }] }
}

export function calls(...list: [name: string, args: Arguments][]): Said {
  return { calls: list.map(([name, args]) => ({ name, args })) }
}

/** Picks by how many replies the request holds, so a request that is repeated gets the same answer. */
export function turns(...answers: (Answer | Script)[]): Script {
  return (request) => {
    const answer = answers[request.turn]
    if (answer === undefined) throw new Error(`no answer for turn ${request.turn}`)
    return typeof answer === 'function' ? answer(request) : answer
  }
}

/** A tool's own text, without the runtime's notes that were joined to it. */
export function withoutNotes(result: string): string {
  return result.split('\n\n[Runtime note]')[0]
}

const BYTES_PER_TOKEN = 4
const TOKENS_PER_IMAGE = 1000

/** `window` is in tokens. */
export async function startModelServer(
  script: Script,
  { window = Infinity }: { window?: number } = {},
): Promise<ModelServer> {
  const arrivals = new EventEmitter().setMaxListeners(0)
  let callCount = 0

  function refuse(reason: string): Raw {
    model.refusals.push(reason)
    return badRequest(reason)
  }

  async function decide(request: Request): Promise<Answer> {
    const reason = refusalOf(request.body)
    if (reason) return refuse(reason)
    const tokens = inputTokens(request)
    if (tokens <= window) return model.script(request)
    model.overflows++
    return badRequest(
      `This model's maximum context length is ${window} tokens. However, your messages resulted in ${tokens} tokens. Please reduce the length of the messages.`,
      'context_length_exceeded',
    )
  }

  async function serve(raw: string, headers: IncomingHttpHeaders, response: ServerResponse) {
    const request = readRequest(raw, headers, response)
    model.requests.push(request)
    arrivals.emit('request')
    const answer = await decide(request)
    if (typeof answer === 'object' && 'status' in answer) return sendRaw(response, answer)
    const said = typeof answer === 'string' ? { text: answer } : answer
    const reply = replyTo(request, said, () => `call_${++callCount}`)
    if (request.body.stream) sendStream(response, request, reply)
    else sendWhole(response, request, reply)
  }

  const server = createServer((incoming, response) => {
    if (incoming.method !== 'POST' || incoming.url !== '/v1/chat/completions') {
      return sendRaw(response, { status: 404, body: { error: { message: 'Unknown path' } } })
    }
    const chunks: Buffer[] = []
    incoming.on('data', (chunk: Buffer) => chunks.push(chunk))
    incoming.on('end', () => {
      serve(Buffer.concat(chunks).toString(), incoming.headers, response).catch((error: unknown) =>
        sendRaw(response, refuse(String(error))),
      )
    })
  })
  await once(server.listen(0, '127.0.0.1'), 'listening')

  const model: ModelServer = {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}/v1`,
    requests: [],
    refusals: [],
    overflows: 0,
    script,
    async received(count) {
      while (model.requests.length < count) await once(arrivals, 'request')
    },
    close: () =>
      new Promise((resolve) => {
        server.close(() => resolve())
        server.closeAllConnections()
      }),
  }
  return model
}

function readRequest(raw: string, headers: IncomingHttpHeaders, response: ServerResponse): Request {
  const body = JSON.parse(raw) as WireRequest
  const { messages } = body
  const from = (role: string) => messages.filter((message) => message.role === role)
  return {
    raw,
    body,
    headers,
    messages,
    turn: from('assistant').length,
    input: textOf(from('user')[0]),
    last: textOf(messages.at(-1)),
    results: from('tool').map(textOf),
    closed: new Promise((resolve) => response.once('close', resolve)),
  }
}

function inputTokens({ raw, messages }: Request): number {
  const images = messages.flatMap(imagesOf)
  const bytes = images.reduce((rest, url) => rest - url.length, Buffer.byteLength(raw))
  return Math.ceil(bytes / BYTES_PER_TOKEN) + images.length * TOKENS_PER_IMAGE
}

function badRequest(message: string, code: string | null = null): Raw {
  return { status: 400, body: { error: { message, type: 'invalid_request_error', code } } }
}

interface Reply {
  message: WireMessage
  finish_reason: string
  usage: object | undefined
}

function replyTo(request: Request, said: Said, nextId: () => string): Reply {
  const toolCalls = said.calls?.map(({ name, args, id = nextId() }) => ({
    id,
    type: 'function',
    function: { name, arguments: typeof args === 'string' ? args : JSON.stringify(args) },
  }))
  const message = {
    role: 'assistant',
    content: said.text ?? null,
    ...(toolCalls && { tool_calls: toolCalls }),
    ...said.extra,
  }
  const input = inputTokens(request)
  const output = Math.ceil(Buffer.byteLength(JSON.stringify(message)) / BYTES_PER_TOKEN)
  const counted = { prompt_tokens: input, completion_tokens: output, total_tokens: input + output }
  return {
    message,
    finish_reason: said.finish ?? (toolCalls?.length ? 'tool_calls' : 'stop'),
    usage: said.usage === null ? undefined : (said.usage ?? counted),
  }
}

function sendRaw(response: ServerResponse, { status, body = '', headers }: Raw): void {
  response.writeHead(status, { 'content-type': 'application/json', ...headers })
  response.end(typeof body === 'string' ? body : JSON.stringify(body))
}

function sendWhole(response: ServerResponse, request: Request, { usage, ...choice }: Reply): void {
  const choices = [{ index: 0, ...choice }]
  const body = { object: 'chat.completion', model: request.body.model, choices, usage }
  sendRaw(response, { status: 200, body })
}

/** Text and arguments come in two pieces each, so that a client has to put them together. */
function sendStream(response: ServerResponse, { body }: Request, reply: Reply): void {
  const { content, tool_calls: toolCalls, ...rest } = reply.message
  const send = (chunk: object) => {
    const event = { object: 'chat.completion.chunk', model: body.model, ...chunk }
    response.write(`data: ${JSON.stringify(event)}\n\n`)
  }
  const sendDelta = (delta: object, finish_reason: string | null = null) =>
    send({ choices: [{ index: 0, delta, finish_reason }] })

  response.writeHead(200, { 'content-type': 'text/event-stream' })
  sendDelta(rest)
  for (const piece of typeof content === 'string' ? halves(content) : [content]) {
    sendDelta({ content: piece })
  }
  for (const [index, { function: called, ...fields }] of (toolCalls ?? []).entries()) {
    const [head, tail] = halves(called.arguments)
    sendDelta({ tool_calls: [{ index, ...fields, function: { ...called, arguments: head } }] })
    sendDelta({ tool_calls: [{ index, function: { arguments: tail } }] })
  }
  sendDelta({}, reply.finish_reason)
  if (reply.usage && body.stream_options?.include_usage) send({ choices: [], usage: reply.usage })
  response.end('data: [DONE]\n\n')
}

function halves(text: string): [string, string] {
  return [text.slice(0, text.length / 2), text.slice(text.length / 2)]
}
