// A package travels as a gzipped tar of plain files. It is read into memory and judged whole, so
// nothing of a bad one reaches the disk, and it can hold no link, so no write can be led astray.
import { hash } from 'node:crypto'
import { mkdirSync, writeFileSync } from 'node:fs'
import { dirname, join, posix } from 'node:path'
import { gunzipSync } from 'node:zlib'
import { createSync, Parser, WriteEntry, type EntryData } from 'tar'
import { messageOf } from '../definitions/error.ts'
import { HubError } from './error.ts'

export interface PackageFile {
  /** From the package's folder, with `/` between names. */
  path: string
  content: Buffer
  executable: boolean
}

export const MAX_ARCHIVE_BYTES = 10 * 2 ** 20
export const MAX_UNPACKED_BYTES = 50 * 2 ** 20
export const MAX_FILES = 5000

/** macOS opens 1,024 bytes, and the folder that a package is installed in needs its share. */
const MAX_PATH_BYTES = 768
const MAX_NAME_BYTES = 255
const GZIP_MARK = Buffer.from([0x1f, 0x8b])

export function tooLarge(): HubError {
  return new HubError(
    'package_too_large',
    `The package is over the limit of ${MAX_ARCHIVE_BYTES >> 20} MB packed, ` +
      `${MAX_UNPACKED_BYTES >> 20} MB unpacked or ${MAX_FILES} files.`,
  )
}

export function sha256Of(archive: Buffer): string {
  return hash('sha256', archive)
}

/** The same files always give the same bytes. */
export function pack(files: PackageFile[]): Buffer {
  const entries = files.map(
    ({ path, content, executable }) =>
      // The library would take the start of a bare `c:notes` for a drive, and drop it.
      new WriteEntry({ path: `./${path}`, mode: executable ? 0o755 : 0o644 }, content),
  )
  const archive = Buffer.concat([...createSync({ gzip: true, portable: true }, entries)])
  if (archive.length > MAX_ARCHIVE_BYTES) throw tooLarge()
  return archive
}

export function unpack(archive: Buffer): PackageFile[] {
  const entries = entriesOf(inflate(archive))
  const files = entries.flatMap(({ entry, chunks }) => fileOf(entry, Buffer.concat(chunks)) ?? [])
  if (files.length > MAX_FILES) throw tooLarge()
  assertDistinct(files)
  return files
}

export function writeFiles(folder: string, files: PackageFile[], { flush = false } = {}): void {
  for (const { path, content, executable } of files) {
    const target = join(folder, path)
    mkdirSync(dirname(target), { recursive: true })
    writeFileSync(target, content, { flag: 'wx', mode: executable ? 0o755 : 0o644, flush })
  }
}

function inflate(archive: Buffer): Buffer {
  try {
    return gunzipSync(archive, { maxOutputLength: MAX_UNPACKED_BYTES })
  } catch (error) {
    throw error instanceof RangeError ? tooLarge() : invalid('it is not a gzipped tar file')
  }
}

/** With the bare parser: the library's readers would inflate a second layer, past our limit. */
function entriesOf(tar: Buffer): { entry: EntryData; chunks: Uint8Array[] }[] {
  if (tar.subarray(0, 2).equals(GZIP_MARK)) throw invalid('it is gzipped twice')
  const entries: { entry: EntryData; chunks: Uint8Array[] }[] = []
  const parser = new Parser({ strict: true })
  try {
    parser.push(tar)
    parser.end()
    for (let event = parser.next(); event; event = parser.next()) {
      if (event.type === 'entry') entries.push({ entry: event.entry, chunks: [] })
      else if (event.type === 'body') entries.at(-1)?.chunks.push(event.data)
    }
  } catch (error) {
    throw invalid(`it is not a sound tar file (${messageOf(error)})`)
  }
  return entries
}

function fileOf(entry: EntryData, content: Buffer): PackageFile | undefined {
  const { type, mode = 0 } = entry
  const path = posix.normalize(entry.path)
  const named = JSON.stringify(entry.path)
  // A backslash or a drive letter would lead out of it on Windows.
  if (/^(\/|[a-z]:)|\\|(^|\/)\.\.(\/|$)/i.test(entry.path))
    throw invalid(`${named} leaves its folder`)
  if (type === 'Directory') return undefined
  if (type !== 'File') throw invalid(`${named} is a link or a special file`)
  if (path === '.' || /\p{Cc}/u.test(path)) throw invalid(`${named} cannot name a file`)
  if (isTooLong(path)) throw invalid(`the name that begins ${named.slice(0, 60)}… is too long`)
  return { path, content, executable: (mode & 0o100) !== 0 }
}

function isTooLong(path: string): boolean {
  if (Buffer.byteLength(path) > MAX_PATH_BYTES) return true
  return path.split('/').some((name) => Buffer.byteLength(name) > MAX_NAME_BYTES)
}

/** Without regard to case, so that what was shown is what is installed on any file system. */
function assertDistinct(files: PackageFile[]): void {
  const taken = new Set<string>()
  const paths = files.map(({ path }) => path.normalize().toLowerCase())
  for (const path of paths.toSorted()) {
    for (let part = path; part !== '.'; part = posix.dirname(part)) {
      if (taken.has(part)) throw invalid(`${JSON.stringify(part)} is in it twice`)
    }
    taken.add(path)
  }
}

function invalid(problem: string): HubError {
  return new HubError('invalid_package', `The package is refused: ${problem}.`)
}
