// Where a path leads. Nothing here opens a file: closing a descriptor of the database would drop
// this process's locks on it.
import {
  type BigIntStats,
  type Dirent,
  lstatSync,
  readdirSync,
  readlinkSync,
  statSync,
} from 'node:fs'
import { dirname, resolve } from 'node:path'
import { LRUCache } from 'lru-cache'

export interface Place {
  /** The path as given, without `.` and `..`. */
  given: string
  /** Where it ends up, whether or not anything is there yet. */
  real: string
  /** Both of those, and what the path is called after each link on the way. */
  names: string[]
  stats: BigIntStats | undefined
}

/**
 * Options for caches of where configured folders and scripts lead. Those links are a person's to
 * change, so they may be a moment old. The path of a call is always looked up afresh.
 */
export const BRIEFLY = { max: 256, ttl: 2000, ttlResolution: 0 }

/** The kernel gives up after as many, so a longer chain leads nowhere. */
const MOST_LINKS = 40

/** Follows an absolute path as the kernel would, dangling links included. */
export function locate(path: string): Place {
  const given = resolve(path)
  const names = new Set([given])
  const ahead = path.split('/').reverse()
  let real = '/'
  let stats: BigIntStats | undefined
  let links = 0
  for (let name = ahead.pop(); name !== undefined; name = ahead.pop()) {
    if (name === '' || name === '.') continue
    const next = name === '..' ? dirname(real) : child(real, name)
    stats = statsOf(next, lstatSync)
    const target = stats?.isSymbolicLink() && links++ < MOST_LINKS ? targetOf(next) : undefined
    if (target === undefined) {
      real = next
      continue
    }
    names.add(resolve([next, ...ahead.toReversed()].join('/')))
    ahead.push(...target.split('/').reverse())
    if (target.startsWith('/')) real = '/'
  }
  // After a link, `..` means one thing to the kernel and another to code that tidies paths first.
  if (links > 0 && path.includes('/..')) {
    if (path !== given) for (const name of locate(given).names) names.add(name)
  }
  return { given, real, names: [...names.add(real)], stats }
}

/** `locate` for an entry of a folder that is already located: one system call unless it is a link. */
export function locateIn(folder: Place, name: string): Place {
  const given = child(folder.given, name)
  const real = child(folder.real, name)
  const stats = statsOf(real, lstatSync)
  if (stats?.isSymbolicLink()) return locate(given)
  return { given, real, names: folder.names.map((parent) => child(parent, name)), stats }
}

const configured = new LRUCache<string, Place>({ ...BRIEFLY, memoMethod: locate })

/** `locate` for a folder that settings or the run name. */
export function locateConfigured(folder: string): Place {
  return configured.memo(folder)
}

/** `path` relative to `folder`: empty for the folder itself, undefined if it lies outside. */
export function below(folder: string, path: string): string | undefined {
  if (folder === '/') return path.slice(1)
  if (!path.startsWith(folder)) return undefined
  if (path.length === folder.length) return ''
  return path[folder.length] === '/' ? path.slice(folder.length + 1) : undefined
}

export function within(folders: string[], path: string): boolean {
  return folders.some((folder) => below(folder, path) !== undefined)
}

/**
 * One spelling for all that a case-insensitive file system takes for the same name. Whatever
 * restricts compares folded paths and whatever allows compares exact ones, on every system.
 */
export function fold(path: string): string {
  if (!/[\u0080-\uffff]/.test(path)) return path.toLowerCase()
  return path.toUpperCase().toLowerCase().normalize('NFC')
}

/** The same for every hard link to a file. */
export function identity(stats: BigIntStats): string {
  return `${stats.dev}:${stats.ino}`
}

/** The identities of those files that exist. */
export function identities(files: string[]): Set<string> {
  const found = files.map((file) => statsOf(file, statSync))
  return new Set(found.filter((stats) => stats !== undefined).map(identity))
}

export function isHardLinked({ stats }: Place): boolean {
  return stats !== undefined && stats.isFile() && stats.nlink > 1n
}

function child(folder: string, name: string): string {
  return folder === '/' ? `/${name}` : `${folder}/${name}`
}

/** What cannot be examined cannot be opened either, so any failure counts as nothing being there. */
function statsOf(path: string, stat: typeof statSync): BigIntStats | undefined {
  try {
    return stat(path, { bigint: true, throwIfNoEntry: false })
  } catch {
    return undefined
  }
}

function targetOf(link: string): string | undefined {
  try {
    return readlinkSync(link)
  } catch {
    return undefined
  }
}

/** The entries of a folder that may be missing, or no folder at all. */
export function entriesOf(folder: string): Dirent[] {
  try {
    return readdirSync(folder, { withFileTypes: true })
  } catch {
    return []
  }
}
