// What PostgreSQL needs in order to read the shared SQL, and to answer it as SQLite does.
import { types, type CustomTypesConfig } from 'pg'

/** Quoted text is matched too, so that a `?` in it is passed over. */
const PLACEHOLDER = /'[^']*'|"[^"]*"|\?/g

export function toPostgres(sql: string): string {
  let count = 0
  const numbered = sql.replace(PLACEHOLDER, (found) => (found === '?' ? `$${++count}` : found))
  if (!/^\s*(CREATE|ALTER) TABLE/.test(sql)) return numbered
  // Queues and cursors go by ids, which must sort by their bytes whatever the database's locale.
  return numbered.replace(/\s+WITHOUT ROWID/, '').replace(/\bTEXT\b/g, 'TEXT COLLATE "C"')
}

const { BOOL, INT8, NUMERIC } = types.builtins

/** Times, counts and sums are numbers, and a truth is 1 or 0. */
export const resultTypes: CustomTypesConfig = {
  getTypeParser(oid, format): unknown {
    if (oid === INT8 || oid === NUMERIC) return Number
    if (oid === BOOL) return (text: string) => Number(text === 't')
    return types.getTypeParser(oid, format)
  },
}
