// Where memory is kept: the three operations that it needs, and a folder that provides them.
import * as fs from 'node:fs'
import { readdir } from 'node:fs/promises'
import { dirname, join } from 'node:path'
import { LRUCache } from 'lru-cache'
import { messageOf } from '../../definitions/error.ts'
import { isHome, type Project } from '../../definitions/project.ts'
import { assertTrusted, trust } from '../../definitions/trust.ts'
import { MemoryError } from './error.ts'
import { replaceIf, syncFolders } from './replace.ts'

export interface MemoryFile {
  text: string
  /** Opaque. It differs whenever the text does. */
  version: string
}

/** Paths are relative, with `/` between names. A file that cannot be used is a `MemoryError`. */
export interface MemoryFiles {
  read(path: string): Promise<MemoryFile | undefined>
  /** The names of the files directly in a folder, in any order. The top folder is `''`. */
  list(folder: string): Promise<string[]>
  /**
   * Stores `text` if the file is still at `version` (`undefined`: still absent), and says whether
   * it was. After `true`, the text survives a power cut.
   */
  write(path: string, text: string, version: string | undefined): Promise<boolean>
}

const MAX_BYTES = 64 * 1024 * 1024

/** File times advance in ticks, so `stat` can miss an edit to a file younger than this. */
const TICK_MS = 2000

const utf8 = new TextDecoder('utf-8', { fatal: true, ignoreBOM: true })

/** A file's version is its text: the one mark that no edit can leave as it was. */
export class MemoryFolder implements MemoryFiles {
  readonly #project: Project
  /** Holds `memory/`. The home folder's definitions are no project's, so its instance stands in. */
  readonly #base: string
  readonly #seen = new LRUCache<string, { stamp: string; text: string }>({
    maxSize: MAX_BYTES / 2,
    sizeCalculation: ({ stamp, text }) => stamp.length + text.length,
  })

  constructor(project: Project) {
    this.#project = project
    this.#base = isHome(project) ? project.instance : project.folder
  }

  async read(path: string): Promise<MemoryFile | undefined> {
    const { place, stats } = this.#locate(path)
    if (!stats) return undefined
    // Reading a pipe or a device might never end.
    if (!stats.isFile()) throw unusable(path, 'is not a regular file')
    if (stats.size > MAX_BYTES) throw unusable(path, 'is over the limit of 64 MB')

    const stamp = `${stats.ino}:${stats.size}:${stats.ctimeMs}`
    const seen = this.#seen.get(path)
    if (seen?.stamp === stamp) return { text: seen.text, version: seen.text }
    const settled = Date.now() - stats.ctimeMs > TICK_MS
    try {
      // In one go: over many small files, the thread pool would take several times as long.
      const text = utf8.decode(fs.readFileSync(place))
      if (settled) this.#seen.set(path, { stamp, text })
      return { text, version: text }
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code === 'ENOENT') return undefined
      throw unusable(path, `cannot be read as UTF-8 text: ${messageOf(error)}`)
    }
  }

  async list(folder: string): Promise<string[]> {
    const { place, stats } = this.#locate(folder)
    if (!stats?.isDirectory()) return []
    const entries = await readdir(place, { withFileTypes: true }).catch((error: unknown) => {
      throw unusable(folder, `cannot be listed: ${messageOf(error)}`)
    })
    return entries.filter((entry) => entry.isFile()).map((entry) => entry.name)
  }

  async write(path: string, text: string, version: string | undefined): Promise<boolean> {
    const { place, stats } = this.#locate(path)
    if (text !== version) {
      if (Buffer.byteLength(text) > MAX_BYTES) throw unusable(path, 'is full; use another topic')
      // A rename needs only the folder's permission, and would walk past the file's own.
      if (stats && !(stats.mode & 0o222)) throw unusable(path, 'is read-only')
      this.#makeBase()
      fs.mkdirSync(dirname(place), { recursive: true })
    }
    if (!(await replaceIf(place, text, { expected: version, mode: stats?.mode }))) return false
    await syncFolders(dirname(place), dirname(this.#base))
    return true
  }

  /** Walks down name by name and follows no link, so what it finds is inside the folder. */
  #locate(path: string): { place: string; stats: fs.Stats | undefined } {
    assertTrusted(this.#project)
    const names = path === '' ? [] : path.split('/')
    if (names.some((name) => /^\.{0,2}$|[\\\0]/.test(name) || Buffer.byteLength(name) > 255)) {
      throw unusable(path, 'is not a name inside the memory folder')
    }
    let place = this.#base
    let stats = fs.statSync(place, { throwIfNoEntry: false })
    for (const name of ['memory', ...names]) {
      if (stats && !stats.isDirectory()) throw new MemoryError(`${place} is not a folder.`)
      place = join(place, name)
      stats &&= fs.lstatSync(place, { throwIfNoEntry: false })
      if (stats?.isSymbolicLink()) {
        throw new MemoryError(`${place} is a link, and memory follows none.`)
      }
    }
    return { place, stats }
  }

  #makeBase(): void {
    if (fs.existsSync(this.#base)) return
    if (this.#base === this.#project.instance) {
      fs.mkdirSync(this.#base, { recursive: true, mode: 0o700 })
      return
    }
    // Without `recursive` this fails if another got there first, so only our own is trusted.
    fs.mkdirSync(this.#base)
    trust(this.#project)
  }
}

function unusable(path: string, problem: string): MemoryError {
  return new MemoryError(`memory/${path} ${problem}.`)
}
