import type { Sql } from '../engine/db.ts'
import { fromJson } from '../engine/records.ts'

/** The input and the tags that a run was created with. */
export async function givenTo(sql: Sql, runId: string): Promise<{ input: string; tags: string[] }> {
  const row = await sql.get<{ input: string; tags: string }>(
    'SELECT input, tags FROM inputs WHERE run_id = ?',
    [runId],
  )
  return { input: fromJson(row?.input ?? '""'), tags: fromJson(row?.tags ?? '[]') }
}
