// A saved database of each format must open, whole, and its unfinished runs must finish.
// To save one of a new format: SAVE_FORMAT=1 npx vitest run test/format
import { readFileSync, rmSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import Database from 'better-sqlite3'
import { expect, test } from 'vitest'
import { migrations } from '../../src/runtime/format.ts'
import { quiet } from '../daemons/watch.ts'
import { startApp, type App } from '../support/app.ts'
import { FakeClock } from '../support/clock.ts'
import { call, turns, type Script } from '../support/model-server.ts'
import { agentOf } from '../support/project.ts'
import { never } from '../support/waiting.ts'

const CALLS: Record<string, object> = {
  approval: call('bash', { command: 'echo approved' }),
  question: call('ask_user', { question: 'Which?' }),
  sleep: call('sleep', { seconds: 600 }),
  parent: call('agent_spawn', { agent: 'worker', instruction: 'sleep' }),
}
const script: Script = (request) =>
  agentOf(request) === 'monitor'
    ? 'HEARTBEAT_OK'
    : CALLS[request.input]
      ? turns(CALLS[request.input], ({ last }) => last)(request)
      : request.last

function open(clock: FakeClock) {
  const offer = { tools: ['bash', 'ask_user', 'sleep', 'agent_spawn'] }
  return startApp({
    clock,
    script,
    agents: {
      worker: { modes: { task: offer, chat: offer } },
      monitor: { modes: { daemon: { cron: '0 * * * *', timezone: 'UTC' } } },
    },
    files: { '.khabot/heartbeats/monitor.md': 'Check.' },
  })
}

const fileOf = (version: number) => new URL(`${version}.sql`, import.meta.url)
const databaseOf = (app: App) => join(app.project.instance, 'data.db')
const schemaOf = (app: App) =>
  app.db().read((sql) => sql.all('SELECT name, sql FROM sqlite_master ORDER BY name'))

test.runIf(process.env.SAVE_FORMAT)('save the present format', async () => {
  const clock = new FakeClock()
  const app = await open(clock)
  const chat = await app.chat('Remember this.')
  await app.post(`/sessions/${chat.sessionId}/compact`)
  for (const input of Object.keys(CALLS)) await app.start(input)
  await quiet(app, clock)
  app.model.script = never
  const asked = app.model.requests.length
  await app.start('interrupted')
  await app.model.received(asked + 1)

  await app.crash(() => {
    const db = new Database(databaseOf(app))
    const objects = db.prepare<[], any>('SELECT * FROM sqlite_master WHERE sql IS NOT NULL').all()
    const rows = objects
      .filter(({ type }) => type === 'table')
      .flatMap(({ name }) => {
        const columns = db.prepare(`SELECT * FROM ${name}`).columns()
        const values = columns.map((column) => `quote("${column.name}")`).join(` || ', ' || `)
        return db
          .prepare(`SELECT 'INSERT INTO ${name} VALUES (' || ${values} || ')' FROM ${name}`)
          .pluck()
          .all()
      })
    db.close()
    const dump = `${[...objects.map(({ sql }) => sql), ...rows].join(';\n')};\n`
    writeFileSync(fileOf(migrations.length), dump.replaceAll(app.user, '/HOME'))
  })
  expect(readFileSync(fileOf(migrations.length), 'utf8')).toContain('INSERT INTO runs')
})

test.each(migrations.map((_, index) => index + 1))('format %i', async (version) => {
  const clock = new FakeClock()
  const app = await open(clock)
  const present = await schemaOf(app)
  await app.restart(() => {
    rmSync(databaseOf(app))
    const dump = readFileSync(fileOf(version), 'utf8').replaceAll('/HOME', app.user)
    new Database(databaseOf(app)).exec(`BEGIN; ${dump} COMMIT`).close()
  })
  // This also fails if a migration is edited, where a new one should be added.
  expect(await schemaOf(app)).toEqual(present)

  for (const { id, waiting } of await app.all('/runs?needsPerson=true')) {
    const answer = waiting.reason === 'approval' ? { approve: true } : { message: 'That one.' }
    await app.act(id, 'respond', { waitId: waiting.id, ...answer })
  }
  clock.advance(3_600_000)
  await quiet(app, clock)
  const runs = await app.all('/runs')
  expect(Object.fromEntries(runs.map(({ input, output }) => [input, output]))).toEqual({
    'Remember this.': 'Remember this.',
    'Compact this session': 'A summary.',
    approval: 'approved\n',
    question: 'The user answered: That one.',
    sleep: expect.stringMatching(/^Slept/),
    parent: expect.stringMatching(/^Slept/),
    interrupted: 'interrupted',
    'The slot at 2027-01-04T13:00:00.000Z': 'HEARTBEAT_OK',
  })
  await app.chat('And now?', { sessionId: runs.at(-1).sessionId })
  expect(app.model.requests.at(-1)!.input).toMatch(/Remember this\.[^]*A summary\./)
})
