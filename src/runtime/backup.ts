import { randomUUID } from 'node:crypto'
import { lstat, rename, rm, stat, writeFile } from 'node:fs/promises'
import { dirname, isAbsolute, join } from 'node:path'
import { syncFolder } from '../definitions/durable.ts'
import { messageOf } from '../definitions/error.ts'
import { RequestError } from './error.ts'
import type { Runtime } from './runtime.ts'

/** Fails without ever opening a file that exists, which might be the database itself. */
const createEmpty = (path: string) => writeFile(path, '', { flag: 'wx', mode: 0o600 })

const refuse = (message: string) => new RequestError('invalid_request', message)

/** Copies the database to a new file, which has its name only once it is whole and on disk. */
export async function backUp({ engine: { db } }: Runtime, file: string) {
  if (!db.backup) throw refuse('This instance keeps its state in PostgreSQL. Use pg_dump.')
  if (!isAbsolute(file)) throw refuse('file must be an absolute path.')
  if (await lstat(file).catch(() => undefined)) {
    throw refuse(`${file} exists, and a backup overwrites nothing.`)
  }
  const staged = join(dirname(file), `.${randomUUID()}.staged`)
  try {
    await createEmpty(staged)
    await db.backup(staged)
    await createEmpty(file)
    await rename(staged, file)
    await syncFolder(dirname(file))
  } catch (error) {
    await rm(staged, { force: true }).catch(() => {})
    throw refuse(`${file} cannot be written: ${messageOf(error).replaceAll(staged, file)}`)
  }
  return { file, bytes: (await stat(file)).size }
}
