import type { Sql } from '../engine/db.ts'

const BY_RUN = ['inputs', 'tags', 'steps', 'events', 'idempotency_keys']
const BY_SESSION = ['entries', 'signals', 'watches', 'holdings', 'runs']

/** Deletes every row of a locked session whose runs have all ended. */
export async function purgeSession(sql: Sql, id: string): Promise<void> {
  for (const table of BY_RUN) {
    await sql.run(
      `DELETE FROM ${table} WHERE run_id IN (SELECT id FROM runs WHERE session_id = ?)`,
      [id],
    )
  }
  await sql.run(
    `DELETE FROM documents WHERE hash IN (SELECT hash FROM holdings WHERE session_id = ?)
       AND NOT EXISTS (SELECT 1 FROM holdings WHERE hash = documents.hash AND session_id <> ?)`,
    [id, id],
  )
  for (const table of BY_SESSION) await sql.run(`DELETE FROM ${table} WHERE session_id = ?`, [id])
  await sql.run('DELETE FROM sessions WHERE id = ?', [id])
}
