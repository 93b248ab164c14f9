// Moves a SQLite instance into an empty cluster, in one transaction: all of it, or nothing.
import type { MemoryFiles } from '../context/memory/files.ts'
import { claimPrefix } from '../engine/claim.ts'
import { copyTable, tablesOf } from '../engine/cluster/copy.ts'
import { flagDue } from '../engine/cluster/outbox.ts'
import type { Db, Sql } from '../engine/db.ts'
import { migrate } from '../engine/schema.ts'
import { DAEMONS_ROOT } from '../steps/daemon/daemon.ts'
import { RequestError } from './error.ts'
import { migrations } from './format.ts'
import { storeMemory } from './memory-table.ts'

export interface Source {
  db: Db
  memory: { files: MemoryFiles; paths: string[] }
  /** The node that the instance's machine becomes, which has its workspaces and its spool. */
  node: string
}

export interface Moved {
  sessions: number
  runs: number
  memoryFiles: number
}

export async function moveIn({ db, memory, node }: Source, cluster: Db): Promise<Moved> {
  await migrate(db, migrations)
  await migrate(cluster, migrations)
  const tables = await tablesOf(db)
  const move = async (sql: Sql): Promise<Moved> => {
    for (const table of tables) await assertEmpty(sql, table)
    const rows: Record<string, number> = {}
    for (const table of tables) rows[table] = await copyTable(db, sql, table)
    for (const path of memory.paths) {
      const file = await memory.files.read(path)
      if (file) await storeMemory(sql, path, file.text)
    }
    await sql.run(
      'UPDATE sessions SET node = ? WHERE id IN (SELECT session_id FROM runs WHERE root_id <> ?)',
      [node, DAEMONS_ROOT],
    )
    await sql.run('UPDATE runs SET claim_id = ? || claim_id WHERE ended_at IS NULL', [
      claimPrefix(node),
    ])
    await flagDue(sql)
    return { sessions: rows.sessions ?? 0, runs: rows.runs ?? 0, memoryFiles: memory.paths.length }
  }
  return cluster.write(move, { sync: true, alone: true })
}

async function assertEmpty(sql: Sql, table: string): Promise<void> {
  if (!(await sql.get(`SELECT 1 FROM "${table}" LIMIT 1`))) return
  throw new RequestError(
    'invalid_request',
    `The cluster's database already has ${table}. Migrate into an empty one, before any node has started on it.`,
  )
}
