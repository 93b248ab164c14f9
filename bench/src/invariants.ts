// What must hold of the store at any moment, whatever has happened to it.

const IMPOSSIBLE = {
  'a run that is neither queued nor its session’s active one': `
    SELECT runs.id FROM runs JOIN sessions ON sessions.id = runs.session_id
    WHERE ended_at IS NULL AND COALESCE(active_run_id, '') <> runs.id
      AND (status <> 'pending' OR due_at IS NOT NULL OR active_run_id IS NULL)`,
  'an active run that has ended, or that nothing will ever advance': `
    SELECT runs.id FROM runs JOIN sessions ON sessions.active_run_id = runs.id
    WHERE ended_at IS NOT NULL OR (status <> 'waiting' AND due_at IS NULL)`,
  'a history with a gap or a stale row': `
    SELECT id FROM runs WHERE step_count <> (SELECT COUNT(*) FROM steps WHERE run_id = runs.id)`,
  'a journal with a gap': `
    SELECT session_id FROM entries GROUP BY session_id HAVING MAX(seq) - MIN(seq) + 1 <> COUNT(*)`,
  'a journal that has lost its beginning, other than up to a fresh start': `
    SELECT session_id FROM entries AS head WHERE seq > 1 AND body NOT LIKE '%"fresh":true}'
      AND NOT EXISTS (SELECT 1 FROM entries WHERE session_id = head.session_id AND seq < head.seq)`,
  'mail for a run that has ended': `
    SELECT runs.id FROM signals JOIN runs ON runs.id = signals.run_id WHERE ended_at IS NOT NULL`,
  'a watch on a run that has ended': `
    SELECT runs.id FROM watches JOIN runs ON runs.id = watches.watched_id WHERE ended_at IS NOT NULL`,
  'a document that is held and gone, or held by a session that is gone': `
    SELECT hash FROM holdings
    WHERE hash NOT IN (SELECT hash FROM documents) OR session_id NOT IN (SELECT id FROM sessions)`,
  'a document that nothing holds': `
    SELECT hash FROM documents WHERE hash NOT IN (SELECT hash FROM holdings)`,
}

type Query = <Row>(sql: string) => Row[] | Promise<Row[]>

/** What is wrong, each with the rows that show it. A sound store gives an empty object. */
export async function brokenInvariants(all: Query): Promise<Record<string, unknown[]>> {
  const found: Record<string, unknown[]> = {
    'a run that is asleep on an unread signal': await asleep(all),
    'a reply without one result for each call': await unanswered(all),
  }
  for (const [what, sql] of Object.entries(IMPOSSIBLE)) found[what] = await all(sql)
  return Object.fromEntries(Object.entries(found).filter(([, rows]) => rows.length > 0))
}

async function asleep(all: Query) {
  const mail = await all<{ name: string; waiting: string }>(`
    SELECT runs.id, name, waiting FROM runs JOIN signals ON signals.session_id = runs.session_id
    WHERE status = 'waiting' AND (signals.run_id IS NULL OR signals.run_id = runs.id)`)
  return mail.filter(({ name, waiting }) =>
    (JSON.parse(waiting) as { signals: string[] }).signals.includes(name),
  )
}

interface Body {
  reply?: { message: { tool_calls?: unknown[] } }
  index: number
}

async function unanswered(all: Query) {
  const entries = await all<{ session: string; kind: string; body: string }>(`
    SELECT session_id AS session, kind, body FROM entries JOIN sessions ON sessions.id = session_id
    WHERE kind IN ('assistant', 'result') AND active_run_id IS NULL ORDER BY session_id, seq`)
  const replies: { session: string; calls: number[]; results: number[] }[] = []
  for (const { session, kind, body } of entries) {
    const { reply, index } = JSON.parse(body) as Body
    const calls = [...(reply?.message.tool_calls ?? []).keys()]
    if (kind === 'assistant') replies.push({ session, calls, results: [] })
    else replies.at(-1)?.results.push(index)
  }
  return replies.filter(
    ({ calls, results }) => String(calls) !== String(results.toSorted((a, b) => a - b)),
  )
}
