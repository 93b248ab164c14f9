import type { Parameter } from '../engine/db.ts'
import type { Page } from './views.ts'

export const DEFAULT_LIMIT = 100

/** Makes a page of rows that were read with one more than `limit`, to tell whether more follow. */
export function pageOf<Row>(
  rows: Row[],
  limit: number,
  cursorOf: (row: Row) => string | number,
): Page<Row> {
  const items = rows.slice(0, limit)
  const last = items.at(-1)
  return { items, nextCursor: rows.length > limit && last ? String(cursorOf(last)) : null }
}

/** Joins the conditions whose value was given. Each has one `?`. */
export function where(conditions: Record<string, Parameter | undefined>): [string, Parameter[]] {
  const given = Object.entries(conditions).filter(
    (entry): entry is [string, Parameter] => entry[1] !== undefined,
  )
  return [given.map(([condition]) => condition).join(' AND '), given.map(([, value]) => value)]
}
