// Sessions that go whole: tasks, sub-agents' jobs, chats, and background sessions that have gone quiet.
import { rm } from 'node:fs/promises'
import { isDeepStrictEqual } from 'node:util'
import type { Db, Sql } from '../../engine/db.ts'
import { heldBy } from '../../engine/documents.ts'
import type { Transaction } from '../../engine/transaction.ts'
import { purgeSession } from '../purge.ts'
import type { Runtime } from '../runtime.ts'
import {
  narrowArchive,
  numberedLines,
  rowLine,
  runLines,
  writeArchive,
  type Lines,
} from './archive.ts'
import type { Kin, Needs } from './needs.ts'
import type { Fields } from './scan.ts'

/** Enough of a session to tell whether anything has happened in it. */
interface Glimpse {
  id: string
  row: { updatedAt: number }
  runs: Kin[]
}

/** `updatedAt` is as it was when the session was found to be old. Returns how many went. */
export async function retireSessions(
  runtime: Runtime,
  needs: Needs,
  sessions: { id: string; updatedAt: number }[],
): Promise<number> {
  const { engine } = runtime
  const unneeded = ({ id, runs }: Glimpse) => !needs.has(id) && !runs.some((it) => needs.hasRun(it))
  const leaving: Glimpse[] = []
  for (const { id, updatedAt } of sessions) {
    const seen = await engine.db.read((sql) => glimpse(sql, id))
    if (seen?.row.updatedAt === updatedAt && unneeded(seen)) leaving.push(seen)
  }
  if (leaving.length === 0) return 0
  const file = await writeArchive(runtime, linesOf(engine.db, leaving))

  const gone: Glimpse[] = []
  for (const archived of leaving) {
    const remove = async (tx: Transaction) => {
      await tx.lockSession(archived.id)
      await needs.catchUp(tx.sql)
      const same = isDeepStrictEqual(await glimpse(tx.sql, archived.id), archived)
      if (!same || !unneeded(archived)) return false
      await purgeSession(tx.sql, archived.id)
      return true
    }
    // Not synced: a deletion that is lost is done again.
    if (!(await engine.write(remove, { sync: false }))) continue
    engine.forget(archived.id)
    gone.push(archived)
  }
  if (gone.length === 0) await rm(file)
  else if (gone.length < leaving.length) await narrowArchive(runtime, file, belongsTo(gone))
  return gone.length
}

/** A document may be that of any number of sessions. */
function belongsTo(sessions: Glimpse[]): (row: Fields) => boolean {
  const owners = sessions.flatMap(({ id, runs }) => [id, ...runs.map((run) => run.id)])
  const ids = new Set<unknown>(owners)
  return (row) => row.table === 'documents' || ids.has(row.session_id ?? row.run_id ?? row.id)
}

/** Nothing, if the session is gone or has a run that has not ended. */
async function glimpse(sql: Sql, id: string): Promise<Glimpse | undefined> {
  const row = await sql.get<Glimpse['row']>(
    `SELECT updated_at AS "updatedAt", signal_count, data FROM sessions
     WHERE id = ? AND active_run_id IS NULL`,
    [id],
  )
  const runs = await sql.all<Kin>(
    'SELECT id, parent_id AS "parentId" FROM runs WHERE session_id = ? ORDER BY id',
    [id],
  )
  return row && { id, row, runs }
}

async function* linesOf(db: Db, sessions: Glimpse[]): Lines {
  const hashes = new Set<string>()
  for (const { id, runs } of sessions) {
    yield* rowLine(db, 'sessions', 'id', id)
    for (const run of runs) yield* runLines(db, run.id)
    yield* numberedLines(db, 'entries', 'session_id = ?', [id])
    yield* numberedLines(db, 'signals', 'session_id = ?', [id])
    for (const hash of await db.read((sql) => heldBy(sql, id))) hashes.add(hash)
  }
  for (const hash of hashes) yield* rowLine(db, 'documents', 'hash', hash)
}
