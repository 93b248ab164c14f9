// Finds the runs that pass a list's filters, newest first. Each filter has an index in the order of
// the ids. The database cannot tell a rare tag or status from a common one, so we count, walk the
// index with the fewest runs, and only test the other filters.
import type { Parameter, Sql } from '../engine/db.ts'
import { RUN_COLUMNS, type RunRow } from '../engine/records.ts'
import { AGENT_WORKFLOW } from '../steps/launch.ts'
import { where } from './paging.ts'
import type { RunsQuery } from './requests.ts'

const MOST_COUNTED = 10_000

interface Filter {
  table: 'runs' | 'tags'
  /** The values of the leading columns of an index. */
  columns: Record<string, Parameter | undefined>
}

export async function searchRuns(sql: Sql, query: RunsQuery, limit: number): Promise<RunRow[]> {
  const filters = filtersOf(query)
  const walked = await narrowest(sql, filters)
  const [source, id] =
    walked?.table === 'tags'
      ? ['tags JOIN runs ON runs.id = tags.run_id', 'tags.run_id']
      : ['runs', 'runs.id']
  const [conditions, parameters] = where({
    'workflow = ?': AGENT_WORKFLOW,
    'needs_person = ?': query.needsPerson === false ? 0 : undefined,
    ...Object.fromEntries(filters.flatMap((filter) => conditionsOf(filter, filter === walked))),
    [`${id} < ?`]: query.cursor,
  })
  return sql.all<RunRow>(
    `SELECT ${RUN_COLUMNS} FROM ${source} WHERE ${conditions} ORDER BY ${id} DESC LIMIT ?`,
    [...parameters, limit],
  )
}

function filtersOf({ sessionId, parentId, needsPerson, tag, agent, mode, status }: RunsQuery) {
  const filters: Filter[] = [
    { table: 'runs', columns: { session_id: sessionId } },
    { table: 'runs', columns: { parent_id: parentId } },
    { table: 'runs', columns: { needs_person: needsPerson ? 1 : undefined } },
    { table: 'tags', columns: { tag } },
    { table: 'runs', columns: { agent, mode } },
    { table: 'runs', columns: { status } },
  ]
  return filters.filter(({ columns }) => Object.values(columns).some((it) => it !== undefined))
}

async function narrowest(sql: Sql, filters: Filter[]): Promise<Filter | undefined> {
  let [best] = filters
  let fewest = MOST_COUNTED
  for (const filter of filters.length > 1 ? filters : []) {
    const [conditions, parameters] = where(Object.fromEntries(conditionsOf(filter, true)))
    const row = await sql.get<{ count: number }>(
      `SELECT COUNT(*) AS count FROM (SELECT 1 FROM ${filter.table} WHERE ${conditions} LIMIT ?) AS found`,
      [...parameters, fewest],
    )
    if (row && row.count < fewest) [best, fewest] = [filter, row.count]
  }
  return best
}

/** A column within an expression is one whose index the database leaves alone. */
function conditionsOf({ table, columns }: Filter, walked: boolean) {
  const test = (column: string) => {
    // A partial index is used only by a statement that spells out its condition.
    if (walked && column === 'needs_person') return 'needs_person = 1 AND needs_person = ?'
    if (walked) return `${column} = ?`
    if (table === 'tags') return `(SELECT 1 FROM tags WHERE tag = ? AND run_id = runs.id) = 1`
    return `COALESCE(${column}, NULL) = ?`
  }
  return Object.entries(columns).map(([column, value]) => [test(column), value] as const)
}
