import { basename, dirname, join } from 'node:path'
import { Disk, type Snapshot } from './disk.ts'
import { invalid } from './error.ts'
import { isObject, type JsonObject, type Parsed, parseJson } from './json.ts'

/**
 * Reads definition files for one computation, and remembers what it saw, missing files included.
 * While `isCurrent`, doing the computation again would give the same result.
 */
export class Reader {
  readonly #disk: Pick<Disk, 'snapshot'>
  readonly #seen = new Map<string, Snapshot>()
  readonly #parts: Reader[] = []
  /** Those of `#seen` that must be looked at again to notice any change. */
  #telling: [string, Snapshot][] | undefined

  constructor(disk: Pick<Disk, 'snapshot'> = new Disk()) {
    this.#disk = disk
  }

  isCurrent(): boolean {
    this.#telling ??= [...this.#seen].filter(
      ([path, { kind }]) => kind !== 'missing' || !this.#knowsAbsent(path),
    )
    for (const [path, snapshot] of this.#telling) {
      if (this.#disk.snapshot(path) !== snapshot) return false
    }
    return this.#parts.every((part) => part.isCurrent())
  }

  /** For a computation that uses the result of another. */
  dependOn(part: Reader): void {
    this.#parts.push(part)
  }

  /** With `\n` for every line end. Undefined if there is no such file. */
  text(file: string): string | undefined {
    const snapshot = this.#look(file)
    if (snapshot.kind === 'folder') throw invalid(file, 'is a folder, where a file is expected')
    return snapshot.kind === 'file' ? snapshot.text.replace(/\r\n?/g, '\n') : undefined
  }

  json(file: string): JsonObject | undefined {
    const text = this.text(file)
    if (text === undefined) return undefined
    const { value, mistake } = parseJson(text)
    if (mistake) throw invalid(`${file}:${mistake.line}:${mistake.column}`, mistake.problem)
    if (!isObject(value)) throw invalid(file, 'must hold one JSON object: { … }')
    return value
  }

  /** Whatever can be made out of a JSON file, however broken. It never throws. */
  salvage(file: string): Parsed['value'] {
    const snapshot = this.#snapshot(file)
    return snapshot.kind === 'file' ? parseJson(snapshot.text).value : undefined
  }

  /** The names of all that is in a folder. */
  entries(folder: string): { files: string[]; folders: string[] } {
    const snapshot = this.#look(folder)
    return snapshot.kind === 'folder' ? snapshot : { files: [], folders: [] }
  }

  /** The names of the files in a folder. */
  files(folder: string): string[] {
    return this.entries(folder).files
  }

  /** The paths of the folders in a folder that could each hold a definition. */
  folders(folder: string): string[] {
    const { folders } = this.entries(folder)
    return folders
      .filter((name) => !name.startsWith('.') && name !== 'node_modules')
      .map((name) => join(folder, name))
  }

  /** A file that is not in its folder's listing cannot appear without changing that listing. */
  #knowsAbsent(path: string): boolean {
    const folder = this.#seen.get(dirname(path))
    const name = basename(path).toLowerCase()
    if (folder?.kind !== 'folder') return false
    return ![...folder.files, ...folder.folders].some((it) => it.toLowerCase() === name)
  }

  #look(path: string): Snapshot {
    const snapshot = this.#snapshot(path)
    if (snapshot.kind === 'unreadable') throw invalid(path, snapshot.problem)
    return snapshot
  }

  #snapshot(path: string): Snapshot {
    this.#telling = undefined
    return this.#seen.getOrInsertComputed(path, () => this.#disk.snapshot(path))
  }
}
