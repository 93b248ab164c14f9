// What an app has stored, whether that is in files or in PostgreSQL.
import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { MemoryFolder } from '../../src/context/memory/files.ts'
import { MemoryTable } from '../../src/runtime/memory-table.ts'
import type { App } from './app.ts'
import { postgresUrl } from './postgres-schema.ts'

/** Paths are relative to `memory/`. */
export function memoryOf(app: App) {
  const files = () => (app.isNode ? new MemoryTable(app.db()) : new MemoryFolder(app.project))
  return {
    names: async (folder: string) => (await files().list(folder)).sort(),
    read: async (path: string) => (await files().read(path))?.text,
    async add(texts: Record<string, string>) {
      for (const [path, text] of Object.entries(texts)) await files().write(path, text, undefined)
    },
  }
}

/** Every byte of SQLite's files, or every row of every table in PostgreSQL. */
export async function allStored(app: App): Promise<string> {
  if (!postgresUrl) {
    const database = join(app.project.instance, 'data.db')
    return [database, `${database}-wal`].map((file) => readFileSync(file, 'latin1')).join()
  }
  return app.db().read(async (sql) => {
    const tables = await sql.all<{ name: string }>(
      'SELECT tablename AS name FROM pg_tables WHERE schemaname = current_schema()',
    )
    const rows = tables.map(({ name }) => sql.all(`SELECT * FROM "${name}"`))
    return JSON.stringify(await Promise.all(rows))
  })
}
