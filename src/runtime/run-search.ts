// Finds the runs that pass a list's filters, newest first. Each filter has an index in the order of
// the ids. The database cannot tell a rare tag or status from a common one, so we look which index is
// the sparsest, walk that, and only test the other filters. If a stretch of it does not fill the page,
// the filters are all common but seldom met together, and intersecting their indexes is cheaper.
import type { Parameter, Sql } from '../engine/db.ts'
import { RUN_COLUMNS, type RunRow } from '../engine/records.ts'
import type { GivenRow } from '../steps/given.ts'
import { AGENT_WORKFLOW } from '../steps/launch.ts'
import { where } from './paging.ts'
import type { RunsQuery } from './requests.ts'

const MOST_WALKED = 1500
const COLUMNS = `${RUN_COLUMNS}, inputs.input, inputs.tags`
const WITH_INPUTS = 'LEFT JOIN inputs ON inputs.run_id = runs.id'
const IDS = { runs: 'runs.id', tags: 'tags.run_id' }

type Found = RunRow & GivenRow

interface Filter {
  table: keyof typeof IDS
  /** The values of the leading columns of an index. */
  columns: Record<string, Parameter | undefined>
}

/** An index, down to the id `floor` or else to its end. */
interface Stretch {
  filter?: Filter
  floor?: string
}

export async function searchRuns(sql: Sql, query: RunsQuery, limit: number): Promise<Found[]> {
  const filters = filtersOf(query)
  const { filter: walked, floor } = await sparsest(sql, filters, query.cursor)
  const id = IDS[walked?.table ?? 'runs']
  const source = walked?.table === 'tags' ? 'tags JOIN runs ON runs.id = tags.run_id' : 'runs'
  const [conditions, parameters] = where({
    'workflow = ?': AGENT_WORKFLOW,
    'needs_person = ?': query.needsPerson === false ? 0 : undefined,
    ...Object.fromEntries(filters.flatMap((filter) => conditionsOf(filter, filter === walked))),
    [`${id} < ?`]: query.cursor,
    [`${id} >= ?`]: floor,
  })
  const rows = await sql.all<Found>(
    `SELECT ${COLUMNS} FROM ${source} ${WITH_INPUTS} WHERE ${conditions} ORDER BY ${id} DESC LIMIT ?`,
    [...parameters, limit],
  )
  if (rows.length === limit || floor === undefined) return rows
  return rows.concat(await intersect(sql, { ...query, cursor: floor }, limit - rows.length))
}

function intersect(sql: Sql, query: RunsQuery, limit: number): Promise<Found[]> {
  const parts = filtersOf(query).map((filter) => idsOf(filter, query.cursor))
  const ids = [
    parts.map(([select]) => select).join(' INTERSECT '),
    `SELECT id FROM runs WHERE workflow <> '${AGENT_WORKFLOW}'`,
    ...(query.needsPerson === false ? ['SELECT id FROM runs WHERE needs_person = 1'] : []),
  ].join(' EXCEPT ')
  return sql.all<Found>(
    `SELECT ${COLUMNS} FROM runs ${WITH_INPUTS}
     WHERE runs.id IN (${ids} ORDER BY 1 DESC LIMIT ?) ORDER BY runs.id DESC`,
    [...parts.flatMap(([, parameters]) => parameters), limit],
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

async function sparsest(sql: Sql, filters: Filter[], cursor?: string): Promise<Stretch> {
  let best: Stretch = { filter: filters[0] }
  for (const filter of filters.length > 1 ? filters : []) {
    const [select, parameters] = idsOf(filter, cursor)
    const last = await sql.get<{ id: string }>(
      `${select} ORDER BY 1 DESC LIMIT 1 OFFSET ${MOST_WALKED}`,
      parameters,
    )
    if (!last) return { filter }
    if (best.floor === undefined || last.id < best.floor) best = { filter, floor: last.id }
  }
  return best
}

/** A statement that reads nothing but a filter's index. */
function idsOf(filter: Filter, cursor: string | undefined): [string, Parameter[]] {
  const id = IDS[filter.table]
  const [conditions, parameters] = where({
    ...Object.fromEntries(conditionsOf(filter, true)),
    [`${id} < ?`]: cursor,
  })
  return [`SELECT ${id} AS id FROM ${filter.table} WHERE ${conditions}`, parameters]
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
