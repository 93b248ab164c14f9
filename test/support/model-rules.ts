// What real providers refuse in a request. Each rule is one that at least one of them enforces.

export interface WireMessage {
  role: string
  content?: string | null | { type: string; text?: string; image_url?: { url: string } }[]
  tool_calls?: { id: string; type: string; function: { name: string; arguments: string } }[]
  tool_call_id?: string
  [field: string]: unknown
}

export interface WireRequest {
  model: string
  messages: WireMessage[]
  tools?: { type: string; function: { name: string; description?: string; parameters?: object } }[]
  stream?: boolean
  stream_options?: { include_usage?: boolean }
  [field: string]: unknown
}

const TOOL_NAME = /^[\w-]{1,64}$/

export function textOf(message: WireMessage | undefined): string {
  const content = message?.content ?? ''
  return typeof content === 'string' ? content : content.map((part) => part.text ?? '').join('')
}

export function imagesOf({ content }: WireMessage): string[] {
  return Array.isArray(content) ? content.flatMap((part) => part.image_url?.url ?? []) : []
}

/** The first reason to refuse the request, if there is one. */
export function refusalOf(body: WireRequest): string | undefined {
  const [reason] = problems(body)
  return reason ?? undefined
}

function* problems({ model, tools, messages }: WireRequest): Generator<string, void> {
  if (!model) yield 'no model is named'
  if (tools?.length === 0) yield 'the tools array is empty'
  const names = tools?.map((tool) => tool.function.name) ?? []
  for (const name of names) if (!TOOL_NAME.test(name)) yield `bad tool name "${name}"`
  if (new Set(names).size < names.length) yield 'a tool name is repeated'
  if (!messages.some(({ role }) => role === 'user')) yield 'there is no user message'

  const ids = new Set<string>()
  const unanswered = new Set<string>()
  for (const [index, message] of messages.entries()) {
    const at = `messages[${index}]`
    if (message.role !== 'tool' && unanswered.size > 0) yield `${at} follows an unanswered call`
    if (message.role === 'tool' && !unanswered.delete(message.tool_call_id ?? '')) {
      yield `${at} is an orphaned result`
    }
    for (const problem of messageProblems(message, messages[index - 1])) yield `${at} ${problem}`
    for (const { id } of message.tool_calls ?? []) {
      if (!id) yield `${at} has an empty call id`
      if (ids.has(id)) yield `${at} has a repeated call id`
      ids.add(id)
      unanswered.add(id)
    }
  }
  if (unanswered.size > 0) yield 'the conversation ends with an unanswered call'
  if (messages.at(-1)?.role === 'assistant') yield 'the conversation ends with an assistant message'
}

function* messageProblems(message: WireMessage, previous?: WireMessage): Generator<string, void> {
  const text = textOf(message)
  const hasImage = imagesOf(message).length > 0
  if (/\p{Surrogate}/u.test(text)) yield 'has a lone surrogate'
  switch (message.role) {
    case 'system':
      if (previous) yield 'is a late system message'
      break
    case 'user':
      if (previous?.role === 'tool' && !hasImage) yield 'is user text right after a tool result'
      if (previous?.role === 'user') yield 'is a second user message in a row'
      if (text.trim() === '' && !hasImage) yield 'is an empty user message'
      break
    case 'tool':
      if (hasImage) yield 'is a tool message with an image'
      break
    case 'assistant':
      if (text.trim() === '' && !message.tool_calls?.length) yield 'is an empty assistant message'
      if (message.tool_calls === null || message.tool_calls?.length === 0) {
        yield 'has an empty tool_calls'
      }
      for (const { type, function: called } of message.tool_calls ?? []) {
        if (type !== 'function') yield 'has a call without a type'
        if (!TOOL_NAME.test(called.name)) yield `has a bad tool name "${called.name}"`
        if (!isJsonObject(called.arguments)) yield 'has call arguments that are not a JSON object'
      }
      break
    default:
      yield 'has an unknown role'
  }
}

function isJsonObject(text: string): boolean {
  try {
    JSON.parse(text)
    return text.trimStart().startsWith('{')
  } catch {
    return false
  }
}
