// The archive: gzipped JSONL, a row of the database to a line. A file has its name only once it is
// whole and on disk, and nothing is deleted before that. So a crash can repeat rows, but lose none.
// A pass takes back the rows that it did not delete after all: they are another pass's to archive.
import { createReadStream, createWriteStream } from 'node:fs'
import { open, rename, rm } from 'node:fs/promises'
import { join } from 'node:path'
import { pipeline } from 'node:stream/promises'
import { createGunzip, createGzip } from 'node:zlib'
import { makeFolder, syncFolder } from '../../definitions/durable.ts'
import type { Db } from '../../engine/db.ts'
import type { Runtime } from '../runtime.ts'
import { scan, type Fields } from './scan.ts'

export const PARTIAL = '.partial'
const JSON_COLUMNS: Record<string, string[]> = {
  sessions: ['data'],
  runs: ['state', 'outcome'],
  inputs: ['input', 'tags'],
  steps: ['detail'],
  events: ['data'],
  entries: ['body'],
  signals: ['payload'],
  documents: ['body'],
}

export type Lines = AsyncGenerator<string>

export function archiveOf({ services }: Runtime): string {
  return join(services.catalog.project.instance, 'archive')
}

/** Returns the file's path. */
export async function writeArchive(runtime: Runtime, lines: Lines): Promise<string> {
  const folder = archiveOf(runtime)
  const day = new Date(runtime.engine.clock.now()).toISOString().slice(0, 10)
  const path = join(folder, `${runtime.services.ids(day)}.jsonl.gz`)
  const partial = path + PARTIAL
  await makeFolder(folder, 0o700)
  try {
    await pipeline(lines, createGzip(), createWriteStream(partial, { flags: 'wx', mode: 0o600 }))
    const file = await open(partial, 'r+')
    await file.sync().finally(() => file.close())
    await rename(partial, path)
  } finally {
    await rm(partial, { force: true })
  }
  await syncFolder(folder)
  return path
}

/** Replaces a file with one that has only some of its rows. */
export async function narrowArchive(
  runtime: Runtime,
  path: string,
  keeps: (row: Fields) => boolean,
): Promise<void> {
  async function* kept(): Lines {
    const chunks = createGunzip().setEncoding('utf8')
    pipeline(createReadStream(path), chunks).catch((error: Error) => chunks.destroy(error))
    // Not `readline`, which also breaks at characters that a JSON string may hold.
    let line = ''
    for await (const chunk of chunks as AsyncIterable<string>) {
      for (const piece of chunk.split(/(?<=\n)/)) {
        line += piece
        if (!piece.endsWith('\n')) continue
        if (keeps(JSON.parse(line) as Fields)) yield line
        line = ''
      }
    }
  }
  await writeArchive(runtime, kept())
  await rm(path)
}

export async function* runLines(db: Db, id: string): Lines {
  yield* rowLine(db, 'runs', 'id', id)
  yield* rowLine(db, 'inputs', 'run_id', id)
  yield* numberedLines(db, 'steps', 'run_id = ?', [id])
  yield* numberedLines(db, 'events', 'run_id = ?', [id])
}

export async function* rowLine(db: Db, table: string, key: string, value: string): Lines {
  const row = await db.read((sql) =>
    sql.get<Fields>(`SELECT * FROM ${table} WHERE ${key} = ?`, [value]),
  )
  if (row) yield lineOf(table, row)
}

export async function* numberedLines(
  db: Db,
  table: string,
  condition: string,
  parameters: (string | number)[],
): Lines {
  const select = `SELECT * FROM ${table} WHERE ${condition}`
  for await (const rows of scan(db, { select, parameters, key: 'seq', after: 0 })) {
    if (rows.length > 0) yield rows.map((row) => lineOf(table, row)).join('')
  }
}

/** A column that holds JSON goes in as it is, so that a line needs to be parsed only once. */
function lineOf(table: string, row: Fields): string {
  const fields = Object.entries({ table, ...row }).map(
    ([name, value]) =>
      `"${name}":${JSON_COLUMNS[table]?.includes(name) ? value : JSON.stringify(value)}`,
  )
  return `{${fields.join(',')}}\n`
}
