import type { Sql } from '../engine/db.ts'
import { releaseDocuments } from '../engine/documents.ts'

const BY_RUN = ['inputs', 'tags', 'steps', 'events', 'idempotency_keys']
const BY_SESSION = ['entries', 'signals', 'watches', 'subscriptions', 'runs']

/** Deletes every row of a locked session whose runs have all ended. */
export async function purgeSession(sql: Sql, id: string): Promise<void> {
  for (const table of BY_RUN) {
    await sql.run(
      `DELETE FROM ${table} WHERE run_id IN (SELECT id FROM runs WHERE session_id = ?)`,
      [id],
    )
  }
  for (const table of BY_SESSION) await sql.run(`DELETE FROM ${table} WHERE session_id = ?`, [id])
  await releaseDocuments(sql, id)
  await sql.run('DELETE FROM sessions WHERE id = ?', [id])
}

/** Deletes an ended run of a locked session. Its entries and documents are the session's. */
export async function purgeRun(sql: Sql, id: string): Promise<void> {
  for (const table of BY_RUN) await sql.run(`DELETE FROM ${table} WHERE run_id = ?`, [id])
  await sql.run('DELETE FROM runs WHERE id = ?', [id])
}
