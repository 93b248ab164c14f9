// Reads a streamed response into the body that the same call would have had unstreamed.
import { StringDecoder } from 'node:string_decoder'
import { type Completion, completionOf, isError } from './completion.ts'
import { MessageBuilder } from './deltas.ts'
import { fault, faultOf } from './fault.ts'
import { type Fields, fieldsOf, listOf, parseJson } from './json.ts'
import { replyReasoning, replyText } from './message.ts'

/** Gets all of the text so far, so a listener that skips a call misses nothing. */
export type OnText = (kind: 'answer' | 'reasoning', text: string) => void

export class ReplyStream {
  readonly #origin: string
  readonly #onText: OnText | undefined
  readonly #decoder = new StringDecoder()
  readonly #builder = new MessageBuilder()
  readonly #shown = { answer: '', reasoning: '' }

  /** The start of a line whose end has not come. */
  #line = ''
  /** Data lines of the current event that are not JSON by themselves. */
  #data = ''
  /** Lines that belong to no event: all of the body, if it is labelled a stream and is none. */
  #stray = ''
  #hasEvents = false

  #lastChoice: Fields | undefined
  #usage: unknown
  #failure: Completion | undefined
  #isOver = false

  constructor(origin: string, onText?: OnText) {
    this.#origin = origin
    this.#onText = onText
  }

  /** Whether the model has said why it stopped. Only the usage can follow that. */
  get isFinished(): boolean {
    return this.#lastChoice !== undefined
  }

  /** Returns true once the stream has said all that it has to say. */
  write(bytes: Buffer): boolean {
    const lines = this.#decoder.write(bytes).split('\n')
    lines[0] = this.#line + lines[0]
    this.#line = lines.pop() ?? ''
    for (const line of lines) this.#readLine(line.trim())
    if (this.#onText) this.#show(this.#onText)
    return this.#isOver
  }

  completion(): Completion {
    this.#readLine(this.#line.trim())
    if (!this.#isOver) this.#takeData()
    if (this.#failure) return this.#failure
    if (!this.#hasEvents && this.#stray) {
      return completionOf(200, parseJson(this.#stray) ?? this.#stray, this.#origin)
    }
    // A stream that is cut looks like one that has ended, except for this.
    if (!this.#lastChoice) return fault('passing', 'the stream ended before the reply did')
    const choice = { ...this.#lastChoice, message: this.#builder.message }
    return completionOf(200, { choices: [choice], usage: this.#usage }, this.#origin)
  }

  #readLine(line: string): void {
    if (this.#isOver) return
    if (line.startsWith('data:')) this.#readData(line.slice('data:'.length).trimStart())
    else if (line.startsWith('error:')) {
      const error = line.slice('error:'.length)
      this.#fail(faultOf(200, { error: parseJson(error) ?? error }))
    } else if (line === '') this.#endEvent()
    else if (!/^(:|event:|id:|retry:)/.test(line)) this.#stray += `${line}\n`
  }

  #readData(data: string): void {
    this.#hasEvents = true
    if (data === '[DONE]') {
      this.#endEvent()
      this.#isOver = true
      return
    }
    const isFirst = this.#data === ''
    this.#data += data
    // Not every server ends its events with a blank line, so a line that is whole is taken at once.
    if (isFirst) this.#takeData()
  }

  #takeData(): void {
    const chunk = this.#data ? parseJson(this.#data) : undefined
    if (chunk === undefined) return
    this.#data = ''
    this.#readChunk(fieldsOf(Array.isArray(chunk) ? chunk[0] : chunk))
  }

  /** To skip an event that cannot be read would be to drop a piece from the middle of a command. */
  #endEvent(): void {
    this.#takeData()
    if (this.#data)
      this.#fail(fault('passing', `the stream held an unreadable event: ${this.#data}`))
  }

  #readChunk(chunk: Fields): void {
    if (isError(chunk.error) || chunk.object === 'error') return this.#fail(faultOf(200, chunk))
    // With `n` above 1 the choices come interleaved.
    const choice = fieldsOf(listOf(chunk.choices).find((each) => !fieldsOf(each).index))
    if (isError(choice.error)) return this.#fail(faultOf(200, choice))
    this.#usage = chunk.usage ?? choice.usage ?? this.#usage
    this.#builder.add(fieldsOf(choice.delta))
    if (choice.finish_reason) this.#lastChoice ??= choice
  }

  #fail(failure: Completion): void {
    this.#failure = failure
    this.#isOver = true
  }

  #show(onText: OnText): void {
    const reply = { origin: this.#origin, message: this.#builder.message }
    const texts = { reasoning: replyReasoning(reply), answer: replyText(reply) }
    for (const kind of ['reasoning', 'answer'] as const) {
      const text = texts[kind].replace(/^\s*<[a-z]{0,8}$/, '') // It may be about to open a <think>.
      if (text.length === this.#shown[kind].length) continue
      this.#shown[kind] = text
      onText(kind, text)
    }
  }
}
