// The transcript as the model sees it: the entries since the last compaction, folded into parts.
// Loading one reads no more than a window's worth, however long the session is.
import type { Journal } from '../engine/journal.ts'
import { typed, type Body, type Count, type Entry, type Result, type Todo } from './entries.ts'
import { openingOf, pinnedWords, type Words } from './opening.ts'

/** A reply, and what has come of its calls, by their position. */
export interface Iteration extends Body<'assistant'> {
  kind: 'iteration'
  seq: number
  results: ((Result & { seq: number }) | undefined)[]
  pending: Map<number, Body<'pending'>>
}

export type Part =
  | Iteration
  | ({ kind: 'user'; seq: number; runId: string; midway: boolean } & Body<'user'>)
  | { kind: 'note' | 'gap'; seq: number; text: string }
  | ({ kind: 'skill'; seq: number } & Body<'skill'>)

const IMAGE_WITHHELD =
  '[An image is left out here: your provider refused it. Do not guess what it shows. If the job needs it, say so.]'

export class Transcript {
  /** The number of the last entry taken in. */
  length = 0
  readonly parts: Part[] = []
  /** The latest reply. */
  current: Iteration | undefined
  prompt: Body<'prompt'> | undefined
  /** What stands for the compacted past: the first message, and what it was made of. */
  opening: { text: string; summary: string; words: Words[] } | undefined
  todos: { seq: number; items: Todo[] } | undefined
  /** Fingerprints of the calls that may or may not have had their effect. */
  readonly unknown = new Set<string>()
  maskedThrough = 0
  /** The provider's latest count of a request since the last compaction. */
  counted: Count | undefined
  /** Goes up whenever the messages so far change, rather than grow. */
  revision = 0
  /** Why the next request will not simply extend the one that the latest reply answered. */
  readonly changes = new Set<'mask' | 'compaction' | 'prompt' | 'tools' | 'images'>()

  /** The transcript as it stood after entry `through`. */
  static async load(journal: Journal, through = journal.length): Promise<Transcript> {
    const transcript = new Transcript()
    const found = await journal.latest('compaction', through)
    const [marker] = typed(found ? [found] : [])
    if (marker?.kind !== 'compaction') {
      transcript.#takeIn(await journal.read(0, through))
      return transcript
    }

    if (marker.body.fresh) {
      transcript.#takeIn(await journal.read(marker.seq - 1, through))
      return transcript
    }

    const { from, pins, todos, summary, unknown } = marker.body
    if (todos !== undefined) transcript.#takeIn(await journal.read(todos - 1, todos))
    const words = await pinnedWords(journal, pins)
    transcript.opening = {
      text: openingOf(words, summary, transcript.todos?.items),
      summary,
      words,
    }
    transcript.#takeIn(await journal.read(from - 1, marker.seq))
    transcript.counted = undefined
    transcript.changes.clear()
    transcript.changes.add('compaction')
    for (const fingerprint of unknown) transcript.unknown.add(fingerprint)
    transcript.#takeIn(await journal.read(marker.seq, through))
    return transcript
  }

  /** This transcript with the journal's new entries, or a new one if they hold a compaction. */
  async catchUp(journal: Journal): Promise<Transcript> {
    if (this.length === journal.length) return this
    const entries = await journal.read(this.length)
    if (entries.some(({ kind }) => kind === 'compaction')) return Transcript.load(journal)
    // An aborted step may still be catching up beside its successor.
    this.#takeIn(entries.filter(({ seq }) => seq > this.length))
    return this
  }

  #takeIn(entries: Parameters<typeof typed>[0]): void {
    for (const entry of typed(entries)) {
      this.#apply(entry)
      this.length = entry.seq
    }
  }

  #apply({ kind, body, seq, runId }: Entry): void {
    switch (kind) {
      case 'user':
        this.parts.push({ kind, seq, runId, midway: this.#joinsOtherText(), ...body })
        break
      case 'note':
      case 'gap':
        this.parts.push({ kind, seq, ...body })
        break
      case 'skill':
        this.parts.push({ kind, seq, ...body })
        break
      case 'assistant':
        this.current = { kind: 'iteration', seq, ...body, results: [], pending: new Map() }
        this.parts.push(this.current)
        this.counted = body.counted ?? this.counted
        this.changes.clear()
        break
      case 'pending':
        this.current?.pending.set(body.index, body)
        break
      case 'result':
        if (this.current) this.current.results[body.index] = { ...body, seq }
        this.current?.pending.delete(body.index)
        if (body.settles) this.unknown.delete(body.settles)
        if (body.unknown) this.unknown.add(body.unknown)
        break
      case 'annotation': {
        const result = this.current?.results[body.index]
        if (result) result.text += `\n\n${body.text}`
        break
      }
      case 'todos':
        this.todos = { seq, items: body.todos }
        break
      case 'prompt':
        if (this.prompt && this.prompt.system !== body.system) this.changes.add('prompt')
        if (this.prompt && this.prompt.tools !== body.tools) this.changes.add('tools')
        this.prompt = body
        this.revision += 1
        break
      case 'mask':
        this.maskedThrough = body.through
        this.changes.add('mask')
        this.revision += 1
        break
      case 'withheld':
        this.#withholdImages(body.from)
        this.changes.add('images')
        this.revision += 1
        break
      case 'compaction':
      case 'digest':
        break
    }
  }

  #withholdImages(from: number): void {
    for (const part of this.parts.filter(({ seq }) => seq >= from)) {
      for (const shown of part.kind === 'iteration' ? part.results : [part]) {
        if (!shown || !('images' in shown) || !shown.images?.length) continue
        shown.images = undefined
        shown.text += `\n${IMAGE_WITHHELD}`
      }
    }
  }

  /** Whether text added now would be joined to a summary, or to a result, be it yet to come. */
  #joinsOtherText(): boolean {
    const last = this.parts.findLast(({ kind }) => kind === 'iteration' || kind === 'gap')
    if (!last) return this.opening !== undefined
    const calls = last.kind === 'iteration' && last.reply.message.tool_calls
    return Array.isArray(calls) && calls.length > 0
  }
}
