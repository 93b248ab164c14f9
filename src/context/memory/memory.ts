// What agents keep between sessions, in Markdown files that people read and edit too.
//
// One rule makes every change safe to repeat after a crash: an entry is never added where it
// already is. It needs no marks in the files and no record beside them that could fall out of step.
import { ifUnusable, MemoryError } from './error.ts'
import { bothEnds, pageFrom } from './excerpt.ts'
import type { MemoryFiles } from './files.ts'
import { MAIN, type Owner, type Scope, topicFor } from './names.ts'
import { entriesFor, Page } from './page.ts'
import { type Found, search } from './search.ts'
import { Shelf } from './shelf.ts'
import {
  DEFAULT_TOPIC,
  leaving,
  movable,
  type Overflow,
  readAnswer,
  sortingRequest,
} from './sorting.ts'

const PROMPT_CHARS = 24_000
const READ_CHARS = 16_000

export interface PromptMemory {
  project?: string
  agent?: string
  topics: { scope: Scope; topic: string }[]
}

export class Memory {
  readonly #files: MemoryFiles
  /** The last change in line for each scope. */
  readonly #queues = new Map<string, Promise<unknown>>()

  constructor(files: MemoryFiles) {
    this.#files = files
  }

  /** A file that cannot be used is replaced by a note that says why: it must not stop a run. */
  async forPrompt(agent: string, maxCharsEach = PROMPT_CHARS): Promise<PromptMemory> {
    const memory: PromptMemory = { topics: [] }
    for (const shelf of this.#shelves(agent).reverse()) {
      const { scope } = shelf
      const text = await shelf.text(MAIN).catch((error: unknown) => {
        if (error instanceof MemoryError) return `[Not loaded: ${error.message}]`
        throw error
      })
      const key = scope === 'global' ? 'project' : 'agent'
      if (text.trim() !== '') memory[key] = bothEnds(text.trimEnd(), maxCharsEach)
      const topics = (await shelf.topics().catch(ifUnusable)) ?? []
      memory.topics.push(...topics.map((topic) => ({ scope, topic })))
    }
    return memory
  }

  /** Appends an entry, and tells which topic has it now and whether it is new there. */
  async write(
    request: Owner & { topic?: string | undefined; content: string },
  ): Promise<{ topic: string; added: boolean }> {
    const entries = entriesFor(request.content)
    return this.#inTurn(request, async (shelf) => {
      const topic = topicFor(request.topic, await shelf.topics())
      let filed = new Map<string, string>()
      const added = await shelf.change(topic, async (page) => {
        // An export may have moved what an earlier attempt wrote. It fills the topics first, so
        // looking there last cannot miss the entry.
        if (topic === MAIN) filed = await shelf.filed(entries.filter((it) => !page.holds(it)))
        return page.with(entries.filter((entry) => !filed.has(entry)))
      })
      const [elsewhere = topic] = filed.values()
      return { topic: added ? topic : elsewhere, added }
    })
  }

  /** One page of a file. Without a scope, a topic is looked for in the agent's, then the project's. */
  async read(request: {
    agent: string
    scope?: Scope | undefined
    topic?: string | undefined
    offset?: number | undefined
  }): Promise<string> {
    const { agent, scope, offset = 0 } = request
    const known: string[] = []
    for (const shelf of this.#shelves(agent).filter((it) => it.scope === (scope ?? it.scope))) {
      const topics = await shelf.topics()
      const text = await shelf.text(topicFor(request.topic, topics))
      if (text.trim() !== '') {
        return pageFrom(text, offset, READ_CHARS) || `[The text ends at offset ${text.length}.]`
      }
      known.push(...topics)
    }
    const others = known.length > 0 ? ` Topics: ${known.join(', ')}` : ''
    return pageFrom(`Nothing is saved there.${others}`, 0, READ_CHARS)
  }

  /** Looks through the agent's own memory and the project's. */
  async search({ agent, query }: { agent: string; query: string }): Promise<Found> {
    const texts = this.#shelves(agent).map(async (shelf) => {
      const topics = (await shelf.topics().catch(ifUnusable)) ?? []
      return shelf.texts([MAIN, ...topics])
    })
    return search((await Promise.all(texts)).flat(), query)
  }

  /** The next batch to leave MEMORY.md. A file far past its cap takes several. */
  async overflow(request: Owner & { maxLines: number }): Promise<Overflow | undefined> {
    const shelf = new Shelf(this.#files, request)
    const main = new Page((await shelf.text(MAIN).catch(ifUnusable)) ?? '')
    const older = movable(main, request.maxLines).map((entry) => main.textOf(entry))
    if (older.length === 0) return undefined
    const entries = leaving(main, request.maxLines, await shelf.filed(older))
    return { entries, topics: await shelf.topics() }
  }

  /** The message that asks a model for the `answer` that `export` takes. */
  sortingRequest(overflow: Overflow): string {
    return sortingRequest(overflow)
  }

  /**
   * Moves entries from MEMORY.md to topics, and counts them. Each is on disk in its topic before it
   * leaves, and one that any topic holds is not copied again, whatever the answer says this time.
   * One that a person has changed or removed meanwhile is left alone.
   */
  export(owner: Owner, entries: string[], answer: string): Promise<number> {
    return this.#inTurn(owner, async (shelf) => {
      const main = new Page(await shelf.text(MAIN))
      const present = new Set(main.entries.map((entry) => main.textOf(entry)))
      const moving = [...new Set(entries)].filter((entry) => present.has(entry))
      const topics = await shelf.topics()
      const fallback = topicFor(DEFAULT_TOPIC, topics)
      const chosen = readAnswer(answer, { entries, topics })
      const filed = await shelf.filed(moving)
      const topicOf = (entry: string) => filed.get(entry) ?? chosen.get(entry) ?? fallback

      for (const topic of new Set(moving.map(topicOf))) {
        const append = (page: Page) => page.with(moving.filter((it) => topicOf(it) === topic))
        const stored = await shelf.change(topic, append).catch(ifUnusable)
        if (stored === undefined) await shelf.change(fallback, append)
      }
      await shelf.change(MAIN, (page) => page.without(moving))
      return moving.length
    })
  }

  #shelves(agent: string): Shelf[] {
    return (['agent', 'global'] as const).map((scope) => new Shelf(this.#files, { agent, scope }))
  }

  /** Versions keep each file safe. Taking turns spares the retries, and keeps exports apart. */
  async #inTurn<T>(owner: Owner, work: (shelf: Shelf) => Promise<T>): Promise<T> {
    const shelf = new Shelf(this.#files, owner)
    const start = () => work(shelf)
    const turn = (this.#queues.get(shelf.folder) ?? Promise.resolve()).then(start, start)
    this.#queues.set(shelf.folder, turn)
    return turn
  }
}
