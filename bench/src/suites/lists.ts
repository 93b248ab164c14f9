// Lists, filters and pages over REST, with 100,000 runs and a million steps stored.
import Database from 'better-sqlite3'
import type { RunView } from '../../../dist/runtime/views.js'
import { median, printTable, target, timings } from '../figures.ts'
import { cpuOf, Instance } from '../instance.ts'
import { startModel } from '../model.ts'

const RUNS = 100_000
const STEPS_A_RUN = 10
const LONG_RUN_STEPS = 10_000
const ROUNDS = 21

const id = (prefix: string, n: number) => `${prefix}_${String(n).padStart(26, '0')}`
const idSql = (prefix: string, n = 'n') => `printf('${prefix}_%026d', ${n})`
const upTo = (last: number) =>
  `WITH RECURSIVE numbers(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM numbers WHERE n < ${last})`

const AGENT = `CASE WHEN n % 5000 = 1 THEN 'rare' WHEN n % 10 < 3 THEN 'monitor' ELSE 'worker' END`
const MODE = `CASE WHEN n % 10 < 3 THEN 'daemon' WHEN n % 10 = 3 THEN 'chat' ELSE 'task' END`
const STATUS = `CASE WHEN n % 4999 = 0 THEN 'cancelled' WHEN n % 19 = 0 THEN 'failed' ELSE 'completed' END`

/** Copies of a real run's rows, which vary in what lists filter by. Run 1 is the long one. */
function seed(path: string, model: RunView): void {
  const db = new Database(path)
  db.exec(`
    BEGIN;
    ${upTo(RUNS)} INSERT INTO sessions (id, agent, mode, data, created_at, updated_at)
      SELECT ${idSql('ses')}, ${AGENT}, ${MODE}, data, created_at, updated_at
      FROM numbers, (SELECT * FROM sessions WHERE id = '${model.sessionId}' LIMIT 1);
    ${upTo(RUNS)} INSERT INTO runs (id, session_id, parent_id, root_id, workflow, agent, mode, priority,
        urgent, status, step, step_count, entered_at, created_at, started_at, ended_at, state, outcome)
      SELECT ${idSql('run')}, ${idSql('ses')}, CASE WHEN n % 10 = 9 THEN ${idSql('run', 'n - 1')} END,
        ${idSql('run')}, workflow, ${AGENT}, ${MODE}, 0, 0, ${STATUS}, step,
        CASE n WHEN 1 THEN ${LONG_RUN_STEPS} ELSE ${STEPS_A_RUN} END,
        entered_at, created_at, started_at, ended_at, state, outcome
      FROM numbers, (SELECT * FROM runs WHERE id = '${model.id}' LIMIT 1);
    ${upTo(RUNS)} INSERT INTO inputs SELECT ${idSql('run')}, '"Look into the failing build."', '[]' FROM numbers;
    ${upTo(RUNS)} INSERT INTO tags SELECT 'common', ${idSql('run')} FROM numbers WHERE n % 10 > 7
      UNION ALL SELECT 'rare', ${idSql('run')} FROM numbers WHERE n % 5000 = 7;
    ${upTo(LONG_RUN_STEPS)} INSERT INTO events SELECT '${id('run', 1)}', n, NULL, 'log', n, '{"text":"A line."}' FROM numbers;
    ${upTo(LONG_RUN_STEPS)} INSERT INTO entries
      SELECT '${id('ses', 1)}', n, '${id('run', 1)}', 'user', n, json_object('text', hex(randomblob(500))) FROM numbers;
    CREATE TEMP TABLE pattern AS ${upTo(LONG_RUN_STEPS)} SELECT n AS seq, name, attempt, outcome, started_at, ended_at, detail
      FROM numbers JOIN steps ON run_id = '${model.id}' AND steps.seq = n % 3 + 1;
    INSERT INTO steps SELECT '${id('run', 1)}', * FROM pattern;
    DELETE FROM pattern WHERE seq > ${STEPS_A_RUN};
    ${upTo(RUNS)} INSERT INTO steps SELECT ${idSql('run')}, pattern.* FROM numbers CROSS JOIN pattern WHERE n > 1;
    COMMIT`)
  db.close()
}

const long = `/runs/${id('run', 1)}`
const PATHS = [
  '/status',
  '/runs',
  `/runs?cursor=${id('run', 500)}`,
  ...['completed', 'failed', 'cancelled', 'waiting'].map((status) => `/runs?status=${status}`),
  ...['agent=worker', 'agent=rare', 'mode=chat', 'mode=subagent'].map((it) => `/runs?${it}`),
  ...['tag=common', 'tag=rare', 'needsPerson=true', 'needsPerson=false'].map((it) => `/runs?${it}`),
  `/runs?sessionId=${id('ses', 7)}&status=completed`,
  `/runs?parentId=${id('run', 8)}&agent=worker`,
  '/runs?agent=rare&status=completed',
  '/runs?agent=worker&status=cancelled',
  '/runs?tag=common&status=cancelled',
  '/runs?tag=common&agent=monitor',
  '/runs?tag=common&agent=worker&status=failed',
  '/runs?tag=common&mode=daemon&status=completed&needsPerson=false',
  '/tasks?status=failed',
  '/tasks?agent=monitor',
  '/sessions',
  ...['agent=rare', 'mode=subagent', 'agent=monitor&mode=chat'].map((it) => `/sessions?${it}`),
  `/sessions/${id('ses', 1)}/messages?cursor=5000`,
  `${long}/steps?cursor=5000`,
  `${long}/steps?limit=1000`,
  `${long}/events?after=5000`,
  '/runs?limit=1000',
  '/daemons',
]

export default async function lists(): Promise<void> {
  const model = await startModel(() => ({ text: 'Done.' }))
  const settings = { models: { main: { base_url: model.url, model: 'bench' } } }
  const instance = await new Instance({ 'settings.json': settings }).start()
  try {
    const run = await instance.post<RunView>('/agents/worker/tasks?wait=60', { input: 'Go.' })
    await instance.stop()
    const [seeding = NaN] = await timings(1, () => seed(instance.database, run))
    console.log(`Seeded in ${(seeding / 1000).toFixed(1)} s.\n`)
    await instance.start()

    const rows: [string, number, number, number][] = []
    for (const path of PATHS) {
      const cpu = cpuOf(instance.pid)
      const times = await timings(ROUNDS, () => instance.get(path))
      rows.push([
        path.replace(/_0+/g, '_'),
        times[0] ?? NaN,
        median(times),
        (cpuOf(instance.pid) - cpu) / ROUNDS,
      ])
    }
    printTable(['GET', 'first, ms', 'median, ms', 'server CPU, ms'], rows)
    target('the slowest median, in ms', Math.max(...rows.map(([, , ms]) => ms)), { atMost: 20 })
  } finally {
    await instance.remove()
    model.close()
  }
}
