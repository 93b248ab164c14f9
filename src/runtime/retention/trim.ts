// Sessions that live on, such as the one that a daemon's ticks share, lose their oldest runs.
//
// A journal is cut only just before a fresh start, behind which no later request looks, and never
// past the last one: the number of the next entry follows from those that are there.
import { rm } from 'node:fs/promises'
import type { Db, Sql } from '../../engine/db.ts'
import { journalLength } from '../../engine/journal.ts'
import { readRun } from '../../engine/records.ts'
import type { Transaction } from '../../engine/transaction.ts'
import { purgeRun } from '../purge.ts'
import type { Runtime } from '../runtime.ts'
import { numberedLines, runLines, writeArchive, type Lines } from './archive.ts'
import type { Kin, Needs } from './needs.ts'

const RUNS_A_CUT = 100

interface Cut {
  sessionId: string
  runs: Kin[]
  /** The first entry that stays. */
  keepFrom: number
}

/** Removes some of the runs that ended before `before`, and returns how many. */
export async function trimSession(
  runtime: Runtime,
  needs: Needs,
  sessionId: string,
  before: number,
): Promise<number> {
  const { engine } = runtime
  const cut = await engine.db.read((sql) => nextCut(sql, needs, sessionId, before))
  if (!cut?.runs.length) return 0
  const file = await writeArchive(runtime, linesOf(engine.db, cut))

  // What has ended never changes, so the archive has all of it, unless another pass has cut since.
  const remove = async (tx: Transaction) => {
    const { sql } = tx
    if (!(await tx.lockSession(sessionId))) return 0
    await needs.catchUp(sql)
    if (cut.runs.some((run) => needs.hasRun(run))) return 0
    for (const { id } of cut.runs) if (!(await readRun(sql, id))) return 0
    for (const { id } of cut.runs) await purgeRun(sql, id)
    await sql.run('DELETE FROM entries WHERE session_id = ? AND seq < ?', [sessionId, cut.keepFrom])
    return cut.runs.length
  }
  const count = await engine.write(remove, { sync: false })
  if (count === 0) await rm(file)
  return count
}

async function nextCut(
  sql: Sql,
  needs: Needs,
  sessionId: string,
  before: number,
): Promise<Cut | undefined> {
  const oldest = await sql.all<Kin & { endedAt: number | null }>(
    `SELECT id, parent_id AS "parentId", ended_at AS "endedAt" FROM runs
     WHERE session_id = ? ORDER BY id LIMIT ${RUNS_A_CUT}`,
    [sessionId],
  )
  const stays = oldest.findIndex((run) => (run.endedAt ?? before) >= before || needs.hasRun(run))
  const expired = stays < 0 ? oldest : oldest.slice(0, stays)
  const last = expired.at(-1)
  if (!last) return undefined

  const later = await sql.get<{ seq: number }>(
    'SELECT seq FROM entries WHERE session_id = ? AND run_id > ? ORDER BY seq LIMIT 1',
    [sessionId, last.id],
  )
  const freshStart = await sql.get<{ seq: number }>(
    `SELECT seq FROM entries WHERE session_id = ? AND seq <= ? AND kind = 'compaction'
       AND body LIKE '%"fresh":true}' ORDER BY seq DESC LIMIT 1`,
    [sessionId, later?.seq ?? (await journalLength(sql, sessionId))],
  )
  const keepFrom = freshStart?.seq ?? 0
  const authors = await sql.all<{ id: string }>(
    'SELECT DISTINCT run_id AS id FROM entries WHERE session_id = ? AND seq >= ? AND seq < ?',
    [sessionId, keepFrom, later?.seq ?? 2 ** 31 - 1],
  )
  const runs = expired.filter((run) => !authors.some(({ id }) => id === run.id))
  return { sessionId, runs, keepFrom }
}

async function* linesOf(db: Db, { sessionId, runs, keepFrom }: Cut): Lines {
  for (const { id } of runs) yield* runLines(db, id)
  yield* numberedLines(db, 'entries', 'session_id = ? AND seq < ?', [sessionId, keepFrom])
}
