import { randomBytes } from 'node:crypto'
import { copyFileSync, existsSync, readdirSync, rmSync, statSync, utimesSync } from 'node:fs'
import { join } from 'node:path'
import { describe, expect, test, vi } from 'vitest'
import { backUp } from '../../src/runtime/backup.ts'
import { Needs } from '../../src/runtime/retention/needs.ts'
import { retireSessions } from '../../src/runtime/retention/retire.ts'
import { openRoom } from '../channels/room.ts'
import { startApp, type App } from '../support/app.ts'
import { cli } from '../support/cli.ts'
import { FakeClock } from '../support/clock.ts'
import { call, turns, type Script } from '../support/model-server.ts'
import { postgresUrl } from '../support/postgres-schema.ts'
import { eventually } from '../support/waiting.ts'
import { archived, DAY, retain, stored, tick, watcher } from './fixtures.ts'

const idsOf = async (app: App) => (await app.all('/runs')).map(({ id }) => id).reverse()
const choresDone = (app: App) =>
  eventually(
    async () => (await stored(app, 'SELECT id FROM runs WHERE ended_at IS NULL')).length === 0,
  )
const waitFor = call('signal_wait', { name: 'go' })

describe('retention', () => {
  test('archives each kind of work after its own time', async () => {
    const clock = new FakeClock()
    const app = await startApp({ clock })
    const input = 'A "quoted"\nline.'
    const task = await app.task(input, { budget: { maxTokens: 1e9 }, tags: ['big'] })
    const chat = await app.chat('Hello.')
    await choresDone(app)

    clock.advance(29 * DAY)
    await retain(app)
    expect(await idsOf(app)).toEqual([task.id, chat.id])
    expect(await stored(app, "SELECT id FROM runs WHERE mode = 'background'")).toEqual([])
    expect(await stored(app, 'SELECT name FROM meters')).toEqual([{ name: `${task.id} tokens` }])

    clock.advance(2 * DAY)
    await Promise.all([retain(app), retain(app)])
    expect(await idsOf(app)).toEqual([chat.id])
    expect(archived(app, 'inputs').filter(({ run_id }) => run_id === task.id)).toEqual([
      { table: 'inputs', run_id: task.id, input, tags: ['big'] },
    ])
    expect(archived(app, 'documents').map(({ body }) => body.name)).toContain('worker')
    expect(await stored(app, 'SELECT name FROM meters')).toEqual([])

    clock.advance(60 * DAY)
    await retain(app)
    expect(await idsOf(app)).toEqual([])
  })

  test("takes a channel's quiet sessions, and leaves its messages and their files", async () => {
    const clock = new FakeClock()
    const app = await startApp({ clock })
    const room = await openRoom(app, ['worker'])
    const attachments = [{ filename: 'map.txt', data: btoa('North.') }]
    const posted = await room.say('The key is under the mat.', { attachments })
    const [turn] = await room.quiet()
    utimesSync(join(app.project.instance, 'attachments', room.id), 0, 0)
    clock.advance(91 * DAY)
    await retain(app)
    expect(await idsOf(app)).toEqual([])
    expect(archived(app, 'runs')).toMatchObject([{ id: turn.id }])
    expect(await room.lastTurn('worker')).toMatchObject({ status: 'responded', posted: true })

    app.model.script = turns(call('read_file', { path: posted.attachments[0] }), ({ last }) => last)
    await room.wakes('Where is it?')
    expect(app.model.requests.at(-1)?.input).toMatch(/under the mat.*Where is it\?/s)
    expect((await room.messages()).map(({ body }) => body).slice(1)).toEqual([
      'Done.',
      'Where is it?',
      'North.',
    ])
  })

  test.skipIf(postgresUrl)('gives disk space back', async () => {
    const clock = new FakeClock()
    const app = await startApp({ clock, settings: { models: { main: { contextWindow: 9e6 } } } })
    const input = randomBytes(400_000).toString('hex')
    await app.task(input)
    await app.restart()
    const size = () => statSync(join(app.project.instance, 'data.db')).size
    const full = size()
    clock.advance(31 * DAY)
    await retain(app)
    expect(size()).toBeLessThan(full - input.length)
  })

  test('knows of every unfinished run, however many there are', async () => {
    const app = await startApp()
    await app.server()
    const ids = Array.from({ length: 1200 }, (_, at) => `run_${at}`)
    const insert = `INSERT INTO runs (id, session_id, root_id, workflow, agent, mode, priority, urgent,
      status, step, state, entered_at, created_at) VALUES (?, ?, ?, '', '', '', 0, 0, '', '', '{}', 0, 0)`
    const write = (body) => app.db().write(body, { sync: false })
    await write(async (sql) => {
      for (const id of ids) await sql.run(insert, [id, `ses_${id.at(-1)}`, id])
    })
    const needs = await Needs.read(app.db())
    await write((sql) => sql.run('DELETE FROM runs'))
    expect(ids.filter((id) => !needs.has(id))).toEqual([])
  })

  test('leaves a chat that goes on between its archiving and its deletion', async () => {
    const clock = new FakeClock()
    const app = await startApp({ clock })
    const first = await app.chat('Hello.')
    await choresDone(app)
    const { runtime } = await app.server()
    const { db } = runtime.engine
    const needs = await Needs.read(db)
    const session = { id: first.sessionId, updatedAt: clock.now() }
    const write = runtime.engine.write.bind(runtime.engine)
    vi.spyOn(runtime.engine, 'write').mockImplementationOnce(async (...deletion) => {
      expect(archived(app, 'runs')).toMatchObject([{ id: first.id }])
      await app.chat('Still here.', { sessionId: session.id })
      return write(...deletion)
    })
    expect(await retireSessions(runtime, needs, [session])).toBe(0)
    expect(archived(app, 'runs')).toEqual([])
    expect(await app.messages(first)).toHaveLength(4)
  })

  test('leaves in a file only the sessions that its own pass deleted', async () => {
    const clock = new FakeClock()
    const app = await startApp({ clock })
    const input = `Over\u2028many chunks: ${'é'.repeat(30_000)}`
    const [theirs, ours] = [await app.task(), await app.task(input)]
    const steps = await app.steps(ours)
    const { runtime } = await app.server()
    const needs = await Needs.read(app.db())
    const sessions = [theirs, ours].map((run) => ({ id: run.sessionId, updatedAt: clock.now() }))
    const write = runtime.engine.write.bind(runtime.engine)
    vi.spyOn(runtime.engine, 'write').mockImplementationOnce(async (...deletion) => {
      await retireSessions(runtime, needs, sessions.slice(0, 1))
      return write(...deletion)
    })
    expect(await retireSessions(runtime, needs, sessions)).toBe(1)
    expect(archived(app, 'sessions')).toMatchObject(sessions.map(({ id }) => ({ id })))
    expect(archived(app, 'inputs')).toMatchObject([{ input: 'Go.' }, { input }])
    expect(archived(app, 'steps').filter(({ run_id }) => run_id === ours.id)).toHaveLength(
      steps.length,
    )
  })

  test('spares unfinished work, its children and its ancestors', async () => {
    const clock = new FakeClock()
    const create = (input: string) => call('task_create', { agent: 'worker', input })
    const scripts: Record<string, Script> = {
      patient: turns(create('quick'), waitFor, 'Done.'),
      hasty: turns(create('slow'), 'Done.'),
      slow: turns(waitFor, 'Done.'),
      quick: turns('Done.'),
    }
    const app = await startApp({
      clock,
      script: (request) => scripts[/patient|hasty|slow|quick/.exec(request.input)![0]](request),
    })
    const patient = await app.waiting(await app.start('patient'), 'signal')
    await app.settled((await app.all(`/runs?parentId=${patient.id}`))[0])
    const [slow] = await app.all(`/runs?parentId=${(await app.task('hasty')).id}`)
    await app.waiting(slow, 'signal')
    const needed = await idsOf(app)
    await app.task('quick')

    clock.advance(365 * DAY)
    await retain(app)
    expect(await idsOf(app)).toEqual(needed)

    for (const run of [patient, slow]) await app.settled(await app.act(run, 'signals/go', {}))
    await retain(app)
    expect(await idsOf(app)).toEqual([patient.id, slow.id])
  })

  test("keeps a fork's attachments until the fork goes too", async () => {
    const clock = new FakeClock()
    const app = await startApp({ clock })
    const attachments = [{ filename: 'notes.txt', data: btoa('Notes.') }]
    const source = await app.task('Read it.', { attachments })
    const folder = join(app.project.instance, 'attachments', source.sessionId)
    utimesSync(folder, 0, 0)
    clock.advance(20 * DAY)
    const fork = await app.settled(await app.act(source, 'fork', { message: 'Again.' }))

    clock.advance(20 * DAY)
    await retain(app)
    expect([await idsOf(app), existsSync(folder)]).toEqual([[fork.id], true])

    clock.advance(20 * DAY)
    await retain(app)
    expect([await idsOf(app), existsSync(folder)]).toEqual([[], false])
    expect(readdirSync(join(app.project.instance, 'archive/attachments'))).toEqual([
      source.sessionId,
    ])
  })

  test('trims old ticks and the documents that only they needed, and the daemon goes on', async () => {
    const clock = new FakeClock()
    const instruct = (text: string) => ({ '.khabot/agents/watcher/AGENT.md': text })
    const script = () => 'HEARTBEAT_OK'
    const app = await startApp({ clock, script, agents: { watcher }, files: instruct('Outdated.') })
    const old = [await tick(app, 'one'), await tick(app, 'two')]
    app.write(instruct('Current instructions.'))
    const latest = await tick(app, 'three')
    await eventually(async () => (await app.all('/daemons'))[0].lastTick?.runId === latest.id)
    const sent = app.model.requests[2].body
    const outdated = () => stored(app, "SELECT hash FROM documents WHERE body LIKE '%Outdated.%'")
    expect(await outdated()).toHaveLength(2)

    clock.advance(8 * DAY)
    await retain(app)
    expect(await idsOf(app)).toEqual([latest.id])
    expect(new Set((await app.messages(latest)).map(({ runId }) => runId))).toEqual(
      new Set([latest.id]),
    )
    expect(archived(app, 'runs').map(({ id }) => id)).toEqual(old.map(({ id }) => id))
    expect(await outdated()).toEqual([])
    expect(JSON.stringify(archived(app, 'documents'))).toContain('Outdated.')

    const { seq } = (await app.steps(latest)).find(({ name }) => name === 'call-model')!
    expect(await app.get(`/runs/${latest.id}/steps/${seq}/request`)).toEqual(sent)
    expect(await tick(app, 'four')).toMatchObject({ output: 'HEARTBEAT_OK' })
  })
})

describe.skipIf(postgresUrl)('backup', () => {
  test('one taken under load opens and resumes', async () => {
    let busy = true
    const script: Script = ({ turn }) => (busy ? call('list_dir', { path: `./${turn}` }) : 'Done.')
    const app = await startApp({ script })
    const runs = await Promise.all([1, 2, 3, 4].map(() => app.start()))
    await app.model.received(8)
    const file = app.path('copy.db')
    const made = await app.post('/backup', { file })
    busy = false
    expect(statSync(file)).toMatchObject({ size: made.bytes, mode: 0o100600 })
    await Promise.all(runs.map(app.settled))
    await app.task('Too late for the backup.')

    const database = join(app.project.instance, 'data.db')
    const before = app.model.requests.length
    await app.restart(
      () => (rmSync(`${database}-wal`, { force: true }), copyFileSync(file, database)),
    )
    expect(await stored(app, 'PRAGMA integrity_check')).toEqual([{ integrity_check: 'ok' }])
    for (const run of runs) expect(await app.settled(run)).toMatchObject({ output: 'Done.' })
    expect(await idsOf(app)).toEqual(runs.map(({ id }) => id).sort())
    expect(app.model.requests.length - before).toBe(runs.length)
  })

  test('the command makes a new file, and overwrites none', async () => {
    const app = await startApp({ files: { taken: 'Mine.' } })
    expect(await cli(app, 'backup', 'copy.db')).toMatchObject({ code: 0 })
    expect(app.read('copy.db')).toMatch(/^SQLite format 3/)
    for (const file of [app.path('taken'), app.path('no/folder.db'), 'relative.db']) {
      expect(await app.send('POST', '/backup', { file })).toMatchObject({ status: 400 })
    }
    expect(app.read('taken')).toBe('Mine.')
    expect(readdirSync(app.root).sort()).toEqual(['.khabot', 'copy.db', 'taken'])
  })

  test('a store that is no file is left to pg_dump', async () => {
    await expect(backUp({ engine: { db: {} } } as any, '/copy.db')).rejects.toThrow('pg_dump')
  })
})
