// The input and the tags that a run was created with.
import type { Sql } from '../engine/db.ts'
import { fromJson, type Row } from '../engine/records.ts'

export interface Given {
  input: string
  tags: string[]
}

export type GivenRow = Row<Given, 'input' | 'tags'>

export function toGiven(row: GivenRow | undefined): Given {
  return { input: fromJson(row?.input ?? '""'), tags: fromJson(row?.tags ?? '[]') }
}

export async function givenTo(sql: Sql, runId: string): Promise<Given> {
  return toGiven(await sql.get('SELECT input, tags FROM inputs WHERE run_id = ?', [runId]))
}
