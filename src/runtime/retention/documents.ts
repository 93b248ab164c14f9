// A session that has been trimmed lets go of the documents that nothing left in it names.
import type { Db, Sql } from '../../engine/db.ts'
import { hashesIn, heldBy, releaseDocuments } from '../../engine/documents.ts'
import { journalLength } from '../../engine/journal.ts'
import type { Transaction } from '../../engine/transaction.ts'
import type { Runtime } from '../runtime.ts'
import { rowLine, writeArchive, type Lines } from './archive.ts'
import { scan } from './scan.ts'

const DOCUMENTS_A_WRITE = 100

type Text = { text: string | null }

export async function releaseUnnamed(runtime: Runtime, sessionId: string): Promise<void> {
  const { engine } = runtime
  const { db } = engine
  const { held, length, moving } = await db.read(async (sql) => ({
    held: await heldBy(sql, sessionId),
    length: await journalLength(sql, sessionId),
    moving: await firstMoving(sql, sessionId),
  }))
  const unnamed = new Set(held)
  const strike = (rows: Text[]) => {
    for (const hash of rows.flatMap(({ text }) => hashesIn(text ?? ''))) unnamed.delete(hash)
  }

  // The bulk is read in pages, with no lock. What can have changed since is read again under it.
  const parameters = [sessionId]
  const runs = 'SELECT id, state AS text FROM runs WHERE session_id = ?'
  const entries = 'SELECT seq, body AS text FROM entries WHERE session_id = ?'
  const steps = `SELECT detail AS text FROM steps WHERE detail IS NOT NULL AND run_id IN
    (SELECT id FROM runs WHERE session_id = ? AND id >= ?`
  const pages = scan<Text & { id: string }>(db, { select: runs, parameters, key: 'id', after: '' })
  for await (const rows of pages) {
    const range = [sessionId, rows[0]?.id ?? '', rows.at(-1)?.id ?? '']
    strike(rows)
    strike(await db.read((sql) => sql.all<Text>(`${steps} AND id <= ?)`, range)))
  }
  for await (const rows of scan<Text>(db, { select: entries, parameters, key: 'seq', after: 0 })) {
    strike(rows)
  }
  if (unnamed.size === 0) return

  const hashes = [...unnamed]
  await writeArchive(runtime, linesOf(db, hashes))
  while (hashes.length > 0) {
    const some = hashes.splice(0, DOCUMENTS_A_WRITE)
    const release = async (tx: Transaction) => {
      await tx.lockSession(sessionId)
      strike(await tx.sql.all(`${runs} AND id >= ?`, [sessionId, moving]))
      strike(await tx.sql.all(`${steps})`, [sessionId, moving]))
      strike(await tx.sql.all(`${entries} AND seq > ?`, [sessionId, length]))
      const released = some.filter((hash) => unnamed.has(hash))
      await releaseDocuments(tx.sql, sessionId, released)
    }
    await engine.write(release, { sync: false })
  }
}

/** No run of the session with a lower id will change again. */
async function firstMoving(sql: Sql, sessionId: string): Promise<string> {
  const row = await sql.get<{ id: string | null }>(
    `SELECT COALESCE((SELECT MIN(id) FROM runs WHERE session_id = ? AND ended_at IS NULL),
       (SELECT MAX(id) FROM runs WHERE session_id = ?)) AS id`,
    [sessionId, sessionId],
  )
  return row?.id ?? ''
}

async function* linesOf(db: Db, hashes: string[]): Lines {
  for (const hash of hashes) yield* rowLine(db, 'documents', 'hash', hash)
}
