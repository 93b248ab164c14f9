// The bytes of a chat-completions request, written as the conversation grows.
//
// The bytes depend on the messages alone, never on when `body` or `size` was read, so a process that
// replays a transcript sends what the last one would have sent, and the provider's cache still hits.
import type { Model } from '../definitions/model.ts'
import { asPortable, asReceived, CallIds } from './assistant.ts'
import { type Fields, wellFormedJson } from './json.ts'
import { type Image, type Message, originOf, type Reply } from './message.ts'

export interface RequestOptions {
  /** An origin stands for the address, where that is not to be stored. */
  model: Pick<Model, 'model' | 'body' | 'stream'> & ({ base_url: string } | { origin: string })
  system: string
  tools: readonly { name: string; description: string; parameters: object }[]
  temperature?: number
}

/** What an image adds to `size`: about a thousand tokens, whatever its length in base64. */
const IMAGE_SIZE = 4000
const CLOSING = ']}'

/** What has come since the last reply. More may join it, so it is the only part ever rewritten. */
interface Turn {
  /** The result of the reply's last call. */
  result?: { id: string; text: string }
  texts: string[]
  images: Image[]
}

export class RequestWriter {
  readonly #origin: string
  readonly #ids = new CallIds()
  #unanswered: string[] = []
  #turn: Turn = { texts: [], images: [] }

  #bytes = Buffer.allocUnsafeSlow(16 * 1024)
  /** The bytes before this never change. */
  #settled = 0
  /** Where the turn's bytes end; undefined while they are out of date. */
  #end: number | undefined
  /** How much less the images count for than the base64 that they take up. */
  #imageDiscount = 0

  constructor(options: RequestOptions) {
    this.#origin = 'origin' in options.model ? options.model.origin : originOf(options.model)
    const messages = options.system === '' ? [] : [{ role: 'system', content: options.system }]
    const fields = wellFormedJson(parameters(options)).slice(0, -1)
    const start = `${fields}${toolsField(options.tools)},"messages":${wellFormedJson(messages)}`
    this.#settled = this.#write(start.slice(0, -1), 0)
  }

  add(message: Message): void {
    if (message.role === 'assistant') {
      this.#addReply(message.reply)
    } else {
      if (message.role === 'tool') this.#addResult(message.text)
      else this.#turn.texts.push(message.text.trim() === '' ? '(no text)' : message.text)
      for (const image of message.images ?? []) {
        this.#turn.images.push(image)
        this.#imageDiscount += image.data.length - IMAGE_SIZE
      }
    }
    this.#end = undefined
  }

  /** The whole request. It is no copy, so it holds only until the next message is added. */
  body(): Uint8Array {
    this.#requireAnswers()
    const end = this.#write(CLOSING, this.#writeTurn())
    return this.#bytes.subarray(0, end)
  }

  /** Bytes of text so far, with a flat figure for each image. For estimating tokens. */
  get size(): number {
    return this.#writeTurn() + CLOSING.length - this.#imageDiscount
  }

  #addReply(reply: Reply): void {
    this.#requireAnswers()
    const message = (reply.origin === this.#origin ? asReceived : asPortable)(reply, this.#ids)
    this.#settled = this.#writeMessage(message, this.#writeTurn())
    this.#unanswered = message.tool_calls?.map((call) => call.id) ?? []
    this.#turn = { texts: [], images: [] }
  }

  #addResult(text: string): void {
    const id = this.#unanswered.shift()
    if (id === undefined) throw new Error('A tool result answers no call')
    const result = { id, text: text.trim() === '' ? '(no output)' : text }
    if (this.#unanswered.length === 0) this.#turn.result = result
    else this.#settled = this.#writeMessage(toolMessage(id, result.text), this.#settled)
  }

  #requireAnswers(): void {
    if (this.#unanswered.length > 0) throw new Error('A tool call has no result')
  }

  #writeTurn(): number {
    this.#end ??= turnMessages(this.#turn).reduce(
      (offset, message) => this.#writeMessage(message, offset),
      this.#settled,
    )
    return this.#end
  }

  #writeMessage(message: Fields, offset: number): number {
    const isFirst = this.#bytes[offset - 1] === '['.charCodeAt(0)
    return this.#write(wellFormedJson(message), isFirst ? offset : this.#write(',', offset))
  }

  /** Returns the offset after the text. */
  #write(text: string, offset: number): number {
    const end = offset + Buffer.byteLength(text)
    if (end > this.#bytes.length) {
      const larger = Buffer.allocUnsafeSlow(Math.ceil(end * 1.5))
      this.#bytes.copy(larger, 0, 0, offset)
      this.#bytes = larger
    }
    this.#bytes.write(text, offset)
    return end
  }
}

/** No limit and no temperature of our own: there is none that every model accepts. */
function parameters({ model, tools, temperature }: RequestOptions): Fields {
  const { messages: _messages, tools: _tools, ...given } = model.body
  const common = {
    model: model.model,
    temperature,
    ...(model.stream && { stream: true, stream_options: { include_usage: true } }),
    ...given,
  }
  // Options about tools are refused in a request that has none.
  if (tools.length > 0) return common
  return { ...common, tool_choice: undefined, parallel_tool_calls: undefined }
}

const toolFields = new WeakMap<object, string>()

/** Most of a first request, and the same in all runs of an agent. */
function toolsField(tools: RequestOptions['tools']): string {
  if (tools.length === 0) return ''
  return toolFields.getOrInsertComputed(tools, () => {
    const declared = tools.map((tool) => ({
      type: 'function',
      function: { name: tool.name, description: tool.description, parameters: tool.parameters },
    }))
    return `,"tools":${wellFormedJson(declared)}`
  })
}

/**
 * Strict chat templates refuse a user message after another, and one of text after a tool result,
 * so texts join the message before them. Images are refused in a tool message, so they follow it.
 */
function turnMessages({ result, texts, images }: Turn): Fields[] {
  if (result) {
    const answer = toolMessage(result.id, [result.text, ...texts].join('\n\n'))
    if (images.length === 0) return [answer]
    return [answer, userMessage('The images that go with the above:', images)]
  }
  return texts.length + images.length > 0 ? [userMessage(texts.join('\n\n'), images)] : []
}

function toolMessage(id: string, content: string): Fields {
  return { role: 'tool', tool_call_id: id, content }
}

function userMessage(text: string, images: Image[]): Fields {
  if (images.length === 0) return { role: 'user', content: text }
  const parts = images.map(({ contentType, data }) => ({
    type: 'image_url',
    image_url: { url: `data:${contentType};base64,${data}` },
  }))
  return { role: 'user', content: [{ type: 'text', text }, ...parts] }
}
