// Writes that are on disk when they return. Built-ins only: the bash wrapper loads this too.
import { randomUUID } from 'node:crypto'
import { mkdir, open, rename } from 'node:fs/promises'
import { dirname, join } from 'node:path'

/** A new, renamed or removed name survives a power cut only once its folder is synced. */
export async function syncFolder(path: string): Promise<void> {
  const folder = await open(path, 'r')
  try {
    await folder.sync()
  } catch (error) {
    // Some network and virtual file systems cannot sync a folder.
    const { code } = error as NodeJS.ErrnoException
    if (code !== 'EINVAL' && code !== 'ENOTSUP') throw error
  } finally {
    await folder.close()
  }
}

export async function makeFolder(path: string, mode?: number): Promise<void> {
  const first = await mkdir(path, { recursive: true, mode })
  if (first === undefined) return
  for (let made = path; made.length >= first.length; made = dirname(made)) {
    await syncFolder(dirname(made))
  }
}

/** Writes a file that only its owner can read. The caller gives it its final name. */
export async function writeSynced(path: string, content: string | Uint8Array): Promise<void> {
  const file = await open(path, 'w', 0o600)
  try {
    await file.writeFile(content)
    await file.sync()
  } finally {
    await file.close()
  }
}

/** Puts a file that only its owner can read in place, whole or not at all. */
export async function replaceSynced(path: string, content: string | Uint8Array): Promise<void> {
  const staged = join(dirname(path), `.${randomUUID()}.staged`)
  await writeSynced(staged, content)
  await rename(staged, path)
  await syncFolder(dirname(path))
}
