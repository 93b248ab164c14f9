// Files and folders as they were last seen. Asking again costs one `stat`, and gives the very same
// snapshot for as long as the content is the same.
import { readdirSync, readFileSync, type Stats, statSync } from 'node:fs'
import { join } from 'node:path'
import { isDeepStrictEqual } from 'node:util'
import { messageOf } from './error.ts'
import { isFolder } from './project.ts'

export const MAX_BYTES = 1024 * 1024

/**
 * File times advance in ticks, so a second edit within the tick can leave `stat` as it was. A file
 * younger than that is therefore read again each time. Where times are whole seconds, it can be two.
 */
const tickMs = ({ ctimeMs }: Stats) => (ctimeMs % 1000 === 0 ? 2000 : 100)

export type Snapshot =
  | { kind: 'missing' }
  | { kind: 'file'; text: string }
  | { kind: 'folder'; files: string[]; folders: string[] }
  | { kind: 'unreadable'; problem: string }

const MISSING: Snapshot = { kind: 'missing' }

export class Disk {
  /** `stats` is kept only where it can be relied on to show the next edit. */
  readonly #seen = new Map<string, { snapshot: Snapshot; stats?: Stats }>()

  snapshot(path: string): Snapshot {
    const seen = this.#seen.get(path)
    let snapshot: Snapshot
    let reliable: Stats | undefined
    try {
      const stats = statSync(path, { throwIfNoEntry: false })
      if (!stats) {
        this.#seen.delete(path)
        return MISSING
      }
      if (seen?.stats && isSame(seen.stats, stats)) return seen.snapshot
      const settled = Date.now() - stats.ctimeMs > tickMs(stats)
      snapshot = read(path, stats)
      if (settled) reliable = stats
    } catch (error) {
      const code = (error as NodeJS.ErrnoException).code
      if (code === 'ENOENT' || code === 'ENOTDIR') return MISSING
      const notText = code === 'ERR_ENCODING_INVALID_ENCODED_DATA'
      const problem = notText ? 'is not UTF-8 text; save it as UTF-8' : messageOf(error)
      snapshot = { kind: 'unreadable', problem }
    }

    if (seen && isDeepStrictEqual(seen.snapshot, snapshot)) snapshot = seen.snapshot
    this.#seen.set(path, { snapshot, stats: reliable })
    return snapshot
  }
}

function isSame(a: Stats, b: Stats): boolean {
  return a.ctimeMs === b.ctimeMs && a.mtimeMs === b.mtimeMs && a.size === b.size && a.ino === b.ino
}

const utf8 = new TextDecoder('utf-8', { fatal: true })

function read(path: string, stats: Stats): Snapshot {
  if (stats.isDirectory()) {
    const files: string[] = []
    const folders: string[] = []
    for (const entry of readdirSync(path, { withFileTypes: true })) {
      const folder = entry.isSymbolicLink() ? isFolder(join(path, entry.name)) : entry.isDirectory()
      if (folder) folders.push(entry.name)
      else files.push(entry.name)
    }
    return { kind: 'folder', files: files.sort(), folders: folders.sort() }
  }
  // Reading a pipe or a device might never end.
  if (!stats.isFile()) return { kind: 'unreadable', problem: 'is not a regular file' }
  if (stats.size > MAX_BYTES) return { kind: 'unreadable', problem: 'is over the limit of 1 MB' }
  return { kind: 'file', text: utf8.decode(readFileSync(path)) }
}
