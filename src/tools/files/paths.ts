// How a path that the model wrote becomes one that may be opened.
import { constants, type BigIntStats } from 'node:fs'
import { open, stat, type FileHandle } from 'node:fs/promises'
import { homedir } from 'node:os'
import { join, resolve } from 'node:path'
import type { Call } from '../tool.ts'

/** Both `access` and `run` go through this, so the path that is judged is the path that is opened. */
export function resolvePath(path: string, workspace: string): string {
  if (path.includes('\0')) throw new Error('The path holds a NUL character. Send it without.')
  const inHome = path === '~' || path.startsWith('~/')
  return resolve(workspace, inHome ? join(homedir(), path.slice(1)) : path)
}

/** For `.catch`: a missing file gives `undefined`, and any other error goes on. */
export function ifMissing(error: NodeJS.ErrnoException): undefined {
  if (error.code !== 'ENOENT') throw error
  return undefined
}

export function assertAllowed(path: string, call: Call): void {
  const refusal = call.files.refusal(path)
  if (refusal !== undefined) throw new Error(refusal)
}

export function notFound(path: string): Error {
  return new Error(`${path} does not exist. Find the right path with glob or list_dir.`)
}

export function notRegular(path: string): Error {
  return new Error(`${path} is a pipe, socket or device. File tools work only on regular files.`)
}

/** What is at a path that the caller is about to open, links followed. Throws if it is refused. */
export async function inspect(path: string, call: Call): Promise<BigIntStats | undefined> {
  const stats = await stat(path, { bigint: true }).catch(ifMissing)
  assertAllowed(path, call)
  return stats
}

/** Opens a regular file for reading, or gives `undefined` if there is none. */
export async function openFile(
  path: string,
  call: Call,
): Promise<{ file: FileHandle; stats: BigIntStats } | undefined> {
  const stats = await inspect(path, call)
  if (!stats) return undefined
  if (stats.isDirectory()) {
    throw new Error(`${path} is a folder. Name a file; list_dir shows what the folder holds.`)
  }
  if (!stats.isFile()) throw notRegular(path)
  // Without O_NONBLOCK, a pipe put here since the check would hold a thread for good.
  return { file: await open(path, constants.O_RDONLY | constants.O_NONBLOCK), stats }
}
