// What each kind of pending call comes to, given the mail and the time.
import { typed, type Pending } from '../context/entries.ts'
import { readEntries } from '../engine/journal.ts'
import { readRun, type Run } from '../engine/records.ts'
import type { Effect } from '../engine/workflow.ts'
import { replyText } from '../models/message.ts'
import type { Output } from '../tools/tool.ts'
import { deadlock } from './deadlock.ts'
import type { Frame } from './frame.ts'
import { consume, mailFor, type Mail } from './mail.ts'
import { describeFailure, outputText } from './task-report.ts'

type Collected = Output & { said?: string }
type Awaited = Extract<Pending, { runId: string }>

export class Collector {
  /** These consume the mail that was used. */
  readonly effects: Effect[] = []
  readonly #frame: Frame
  readonly #now: number
  readonly #mail: Mail[]
  readonly #ended = new Set<string>()

  static async of(frame: Frame, pending: Pending[]): Promise<Collector> {
    const names = pending.flatMap((it) =>
      it.kind === 'signal' ? (`signal:${it.name}` as const) : [],
    )
    // The time is taken first: a signal that was acknowledged before the time-out then always wins.
    const now = frame.context.clock.now()
    const mail = await mailFor(
      frame.context,
      'ended',
      'response',
      'interjection',
      ...new Set(names),
    )
    return new Collector(frame, now, mail)
  }

  private constructor(frame: Frame, now: number, mail: Mail[]) {
    this.#frame = frame
    this.#now = now
    this.#mail = mail
    for (let ended; (ended = this.#take('ended'));) this.#ended.add(ended.payload.runId)
  }

  /** Nothing, if the call is still pending. */
  async collect(pending: Pending): Promise<Collected | undefined> {
    switch (pending.kind) {
      case 'sleep':
        if (pending.until > this.#now) return undefined
        return { text: `Slept. It is now ${new Date(this.#now).toISOString()}.` }
      case 'signal': {
        const signal = this.#take(`signal:${pending.name}`)
        if (signal) return { text: `The signal came, with: ${JSON.stringify(signal.payload)}` }
        if (pending.until === null || pending.until > this.#now) return undefined
        return { text: `Timed out: no signal "${pending.name}" came.`, failed: true }
      }
      case 'question':
        return this.#answer()
      case 'spawn':
      case 'message':
        return this.#ended.has(pending.runId) ? this.#report(pending) : this.#unlessCycle(pending)
    }
  }

  #answer(): Collected | undefined {
    const response = this.#take('response')?.payload
    if (response?.from) return { text: `The agent ${response.from} answered: ${response.message}` }
    if (response) return { text: `The user answered: ${response.message}`, said: response.message }
    if (!this.#mail.some(({ name }) => name === 'interjection')) return undefined
    return {
      text: 'The user sent the message below. If it does not answer your question, ask again.',
    }
  }

  async #report(pending: Awaited): Promise<Output> {
    const run = await this.#frame.context.read((sql) => readRun(sql, pending.runId))
    if (!run?.outcome)
      return { text: `The run of ${pending.agent} has been deleted.`, failed: true }
    if (run.outcome.status !== 'completed') {
      return { text: `The agent ${pending.agent} ${describeFailure(run.outcome)}`, failed: true }
    }
    const other = pending.kind === 'spawn' && (await this.#returned(run, pending.returnMode))
    return { text: other || outputText(run.outcome) }
  }

  /** What a return mode gives in place of the last message. */
  async #returned({ id, sessionId }: Run, returnMode: string): Promise<string | undefined> {
    if (returnMode === 'lastMessage') return undefined
    const kind = returnMode === 'raw' ? 'assistant' : 'digest'
    const entries = await this.#frame.context.read((sql) =>
      readEntries(sql, sessionId, 'run_id = ? AND kind = ? ORDER BY seq', [id, kind]),
    )
    const texts = typed(entries).map((entry) => {
      if (entry.kind === 'digest') return entry.body.text
      return entry.kind === 'assistant' ? replyText(entry.body.reply) : ''
    })
    return texts.filter(Boolean).join('\n\n')
  }

  async #unlessCycle({ kind, runId, agent }: Awaited): Promise<Output | undefined> {
    const { context } = this.#frame
    const text = kind === 'message' && (await deadlock(context, [{ id: runId, agent }]))
    if (!text) return undefined
    const effects: Effect[] = [
      { kind: 'unwatch', watchedId: runId, runId: context.run.id },
      { kind: 'cancel', runId },
    ]
    return { text, failed: true, effects }
  }

  #take<Name extends Mail['name']>(name: Name): Mail<Name> | undefined {
    const index = this.#mail.findIndex((signal) => signal.name === name)
    const [signal] = index < 0 ? [] : this.#mail.splice(index, 1)
    if (signal) this.effects.push(consume(signal))
    return signal as Mail<Name> | undefined
  }
}
