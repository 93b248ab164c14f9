// Memory in a table, where every node of a cluster finds it.
import { hash } from 'node:crypto'
import { MemoryError } from '../context/memory/error.ts'
import type { MemoryFile, MemoryFiles } from '../context/memory/files.ts'
import type { Db, Sql } from '../engine/db.ts'
import { fromJson } from '../engine/records.ts'

const MAX_BYTES = 64 * 1024 * 1024

export class MemoryTable implements MemoryFiles {
  readonly #db: Db

  constructor(db: Db) {
    this.#db = db
  }

  async read(path: string): Promise<MemoryFile | undefined> {
    const row = await this.#db.read((sql) =>
      sql.get<MemoryFile>(
        'SELECT text, version FROM memory WHERE folder = ? AND name = ?',
        placeOf(path),
      ),
    )
    return row && { ...row, text: fromJson(row.text) }
  }

  async list(folder: string): Promise<string[]> {
    const rows = await this.#db.read((sql) =>
      sql.all<{ name: string }>('SELECT name FROM memory WHERE folder = ?', [folder]),
    )
    return rows.map(({ name }) => name)
  }

  write(path: string, text: string, version: string | undefined): Promise<boolean> {
    return this.#db.write((sql) => storeMemory(sql, path, text, version), { sync: true })
  }
}

/** As `MemoryFiles.write`, within a transaction. */
export async function storeMemory(
  sql: Sql,
  path: string,
  text: string,
  version?: string,
): Promise<boolean> {
  if (Buffer.byteLength(text) > MAX_BYTES) {
    throw new MemoryError(`memory/${path} is full; use another topic.`)
  }
  const json = JSON.stringify(text)
  const values = [json, hash('sha256', json, 'base64url'), ...placeOf(path)]
  const changed = await (version === undefined
    ? sql.change(
        'INSERT INTO memory (text, version, folder, name) VALUES (?, ?, ?, ?) ON CONFLICT DO NOTHING',
        values,
      )
    : sql.change(
        'UPDATE memory SET text = ?, version = ? WHERE folder = ? AND name = ? AND version = ?',
        [...values, version],
      ))
  return changed > 0
}

function placeOf(path: string): [folder: string, name: string] {
  const slash = path.lastIndexOf('/')
  return [path.slice(0, Math.max(0, slash)), path.slice(slash + 1)]
}
