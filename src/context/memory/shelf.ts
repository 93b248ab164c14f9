// The files of one scope: MEMORY.md and the topics beside it.
import { ifUnusable, MemoryError } from './error.ts'
import type { MemoryFiles } from './files.ts'
import { folderOf, type Owner, type Scope, topicsOf } from './names.ts'
import { Page, plain } from './page.ts'

/** A lost attempt means that another writer won, so this bounds only a file that never rests. */
const MAX_ATTEMPTS = 100

export interface TopicText {
  scope: Scope
  topic: string
  text: string
}

export class Shelf {
  readonly #files: MemoryFiles
  readonly scope: Scope
  readonly folder: string

  constructor(files: MemoryFiles, owner: Owner) {
    this.#files = files
    this.scope = owner.scope
    this.folder = folderOf(owner)
  }

  async topics(): Promise<string[]> {
    return topicsOf(await this.#files.list(this.folder))
  }

  /** Empty if there is no such file. */
  async text(topic: string): Promise<string> {
    return plain((await this.#files.read(this.#path(topic)))?.text ?? '')
  }

  /** Leaves out those that cannot be read. */
  async texts(topics: string[]): Promise<TopicText[]> {
    const found = topics.map(async (topic) => {
      const text = await this.text(topic).catch(ifUnusable)
      return text === undefined ? [] : [{ scope: this.scope, topic, text }]
    })
    return (await Promise.all(found)).flat()
  }

  /** For each of these entries that a topic file holds, that topic. */
  async filed(entries: string[]): Promise<Map<string, string>> {
    const places = new Map<string, string>()
    if (entries.length === 0) return places
    for (const { topic, text } of await this.texts(await this.topics())) {
      const likely = entries.filter((entry) => text.includes(entry.replace(/\n[^]*/, '').trim()))
      if (likely.length === 0) continue
      const page = new Page(text)
      for (const entry of likely) if (page.holds(entry)) places.set(entry, topic)
    }
    return places
  }

  /**
   * Applies `edit` to a file, again if someone else wrote meanwhile, and says whether the text
   * changed. Unchanged text is stored too: whoever wrote it may have died before it was on disk.
   */
  async change(topic: string, edit: (page: Page) => string | Promise<string>): Promise<boolean> {
    const path = this.#path(topic)
    for (let attempt = 0; attempt < MAX_ATTEMPTS; attempt++) {
      const file = await this.#files.read(path)
      const before = file?.text ?? ''
      const text = await edit(new Page(before))
      if (!file && text === '') return false
      if (await this.#files.write(path, text, file?.version)) return text !== before
    }
    throw new MemoryError(`Another program keeps changing memory/${path}. Try again later.`)
  }

  #path(topic: string): string {
    return this.folder === '' ? `${topic}.md` : `${this.folder}/${topic}.md`
  }
}
