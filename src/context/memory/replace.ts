// Compare-and-swap for a file that people edit too, and so take no lock on.
import { randomUUID } from 'node:crypto'
import { existsSync, readFileSync, renameSync } from 'node:fs'
import { open, readdir, rm, stat } from 'node:fs/promises'
import { dirname, join } from 'node:path'
import { syncFolder } from '../../definitions/durable.ts'

const STAGED = /^\.[\da-f-]{36}\.staged$/
const ABANDONED_AFTER_MS = 60 * 60 * 1000

/** Puts `text` in place, whole or not at all, if the file holds `expected`. */
export async function replaceIf(
  path: string,
  text: string,
  { expected, mode }: { expected: string | undefined; mode: number | undefined },
): Promise<boolean> {
  if (text === expected) return holdsExactly(path, expected)
  await clearAbandoned(dirname(path))
  const staged = join(dirname(path), `.${randomUUID()}.staged`)
  try {
    const file = await open(staged, 'wx', mode)
    try {
      await file.writeFile(text)
      if (mode !== undefined) await file.chmod(mode)
      await file.sync()
    } finally {
      await file.close()
    }
    // No `await` between these two: nothing in this process can come between them, and another
    // program has microseconds.
    if (!holdsExactly(path, expected)) return false
    renameSync(staged, path)
    return true
  } finally {
    await rm(staged, { force: true })
  }
}

function holdsExactly(path: string, text: string | undefined): boolean {
  if (!existsSync(path)) return text === undefined
  return text !== undefined && Buffer.from(text).equals(readFileSync(path))
}

/** Removes what a crash left staged. */
async function clearAbandoned(folder: string): Promise<void> {
  for (const name of await readdir(folder)) {
    if (!STAGED.test(name)) continue
    const path = join(folder, name)
    const stats = await stat(path).catch(() => undefined)
    if (stats && Date.now() - stats.mtimeMs > ABANDONED_AFTER_MS) await rm(path, { force: true })
  }
}

/**
 * A new name survives a power cut only once its folder is synced. This syncs all the way up to
 * `top`, since a process that was killed may have made the folders and not synced them.
 */
export async function syncFolders(folder: string, top: string): Promise<void> {
  await syncFolder(folder)
  if (folder !== top) await syncFolders(dirname(folder), top)
}
