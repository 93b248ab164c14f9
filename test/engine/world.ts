// An engine on an empty database, with a workflow of the test's own, a fake clock, and a tap
// between the engine and the driver. The database is SQLite, or PostgreSQL if TEST_POSTGRES is set.
import { EventEmitter, once } from 'node:events'
import { mkdtempSync, rmSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { expect, onTestFinished } from 'vitest'
import { StorageError, type Db, type Parameter } from '../../src/engine/db.ts'
import { apply, type OutwardEffect } from '../../src/engine/effects.ts'
import { Engine } from '../../src/engine/engine.ts'
import { LocalDispatcher, type LocalDispatcherOptions } from '../../src/engine/local-dispatcher.ts'
import { readRun, type NewRun, type Run, type Status } from '../../src/engine/records.ts'
import { migrate } from '../../src/engine/schema.ts'
import { Sqlite } from '../../src/engine/sqlite.ts'
import type { Transaction } from '../../src/engine/transaction.ts'
import { end, next, wait, type Reach, type Step } from '../../src/engine/workflow.ts'
import type { Effect, StepContext, Workflow } from '../../src/engine/workflow.ts'
import { migrations } from '../../src/runtime/format.ts'
import { FakeClock } from '../support/clock.ts'
import { expectSoundStore } from '../support/invariants.ts'
import { postgresUrl, schemaFor } from '../support/postgres-schema.ts'
import { gate, never } from '../support/waiting.ts'

export type World = Awaited<ReturnType<typeof createWorld>>

export function temporaryFile() {
  const folder = mkdtempSync(join(tmpdir(), 'engine-'))
  onTestFinished(() => rmSync(folder, { recursive: true }))
  return join(folder, 'data.db')
}

export function emptyDb(server = postgresUrl): Db {
  const path = temporaryFile()
  const options = { onBroken: () => {}, datasync: async () => {} }
  const db = server ? schemaFor(path, server) : new Sqlite(path, options)
  onTestFinished(() => db.close())
  return db
}

export const outage = () => new StorageError('storage_failed', 'The store is away')

export function step(reach: Reach, run: Step<any>['run']): Step<any> {
  return { reach: () => reach, run }
}

/** Goes to `close`, which ends the run with this output. */
export const done = (output: unknown = null, effects?: Effect[]) =>
  next('close', { output }, { effects })

/** A step that never returns the first `times` that it runs, like one whose process has died. */
export function hanging(reach: Reach, times = 1) {
  const attempts: StepContext[] = []
  const began = new EventEmitter()
  const run = async (_: unknown, context: StepContext) => {
    attempts.push(context)
    began.emit('attempt')
    return attempts.length > times ? done(attempts.length) : never()
  }
  const attempt = async (count = 1) => {
    while (attempts.length < count) await once(began, 'attempt')
    return attempts[count - 1]
  }
  return { ...step(reach, run), attempts, attempt }
}

/** Ends with the payloads of the signals named `go`, once there are as many as its state says. */
const listening = step('store', async ({ count = 1, until = null }, context) => {
  const mail = await context.mailbox('go')
  const payloads = mail.map(({ payload }) => payload)
  const effects = mail.map(({ seq }): Effect => ({ kind: 'consume', seq }))
  if (mail.length >= count) return done(payloads, effects)
  if (until !== null && context.clock.now() >= until) return done('timed out')
  return wait('listening', { count, until }, { reason: 'signal', signals: ['go'], until })
})

/** The effects that start a run, by default in a session of its own with the same id. */
export function launch(id: string, given: Partial<NewRun> = {}): OutwardEffect[] {
  const labels = { agent: 'tester', mode: 'task' }
  const place = { id, sessionId: id, parentId: null, rootId: id, priority: 0, urgent: false }
  const work = { workflow: 'test', step: 'first', state: {}, input: null, tags: [] }
  const run = { ...labels, ...place, ...work, ...given }
  return [
    { kind: 'open', session: { ...labels, id: run.sessionId, data: {} } },
    { kind: 'start', run },
  ]
}

export function go(id: string, payload: unknown = null): OutwardEffect {
  return { kind: 'signal', to: { sessionId: id, runId: id }, name: 'go', payload }
}

export function watching(watchedId: string, id: string, sessionId = id): OutwardEffect {
  return { kind: 'watch', watchedId, to: { sessionId, runId: id }, name: 'go', reason: null }
}

interface WorldOptions extends Partial<LocalDispatcherOptions> {
  db?: Db
}

/** Afterwards, the store must be sound, and every error that was reported must have been taken. */
export async function createWorld(steps: Record<string, Step<any>>, options: WorldOptions = {}) {
  const { db = emptyDb(), concurrency = 8, scope = 'all' } = options
  await migrate(db, migrations)
  const clock = new FakeClock()
  const close = step('store', async ({ outcome, output }) =>
    end(outcome ?? { status: 'completed', output }, {}),
  )
  const workflow: Workflow<any> = {
    steps: { close, listening, ...steps },
    closing: (_, outcome) => ({ outcome }),
  }
  const happenings = new EventEmitter().setMaxListeners(0)
  const errors: Error[] = []
  const engines: Engine[] = []
  /** Whether each write so far asked for a sync. */
  const syncs: boolean[] = []
  /** Each stands in for the driver, for one write or read. */
  const meddlers = { write: [] as Db['write'][], read: [] as Db['read'][] }
  const tap: Db = {
    read: (body, how) => meddlers.read.shift()?.(body, how) ?? db.read(body, how),
    write(body, how) {
      syncs.push(how.sync)
      return meddlers.write.shift()?.(body, how) ?? db.write(body, how)
    },
    close: () => db.close(),
  }

  /** Another process on the same store. It looks for work only once it is started. */
  function node() {
    const engine = new Engine({
      db: tap,
      clock,
      workflows: { test: workflow },
      dispatcher: (host) => new LocalDispatcher(host, { concurrency, scope }),
      report(error) {
        errors.push(error as Error)
        happenings.emit('any')
      },
    })
    engine.changes.on('run', () => happenings.emit('any'))
    engines.push(engine)
    return engine
  }

  async function when<T>(look: () => Promise<T | undefined> | T | undefined): Promise<T> {
    for (;;) {
      const happened = once(happenings, 'any')
      const seen = await look()
      if (seen !== undefined) return seen
      await happened
    }
  }

  const engine = node()
  const run = async (id: string) => (await db.read((sql) => readRun(sql, id)))!
  const rows = (query: string, ...parameters: Parameter[]) =>
    db.read((sql) => sql.all<any>(query, parameters))
  const until = (id: string, holds: (run: Run) => unknown) =>
    when(() => run(id).then((found) => (found && holds(found) ? found : undefined)))
  const write = <T>(body: (tx: Transaction) => Promise<T>) => engine.write(body, { sync: true })
  const cause = (...effects: OutwardEffect[]) =>
    write(async (tx) => {
      for (const effect of effects) await apply(tx, effect, 'outside')
    })

  onTestFinished(async () => {
    const stopped = engines.map((each) => each.stop())
    clock.advance(30_000)
    await Promise.all(stopped)
    await expectSoundStore(db)
    expect(errors).toEqual([])
  })

  return {
    db,
    clock,
    engine,
    errors,
    syncs,
    meddlers,
    node,
    run,
    rows,
    until,
    write,
    cause,
    start: (id: string, given?: Partial<NewRun>) => cause(...launch(id, given)),
    reaches: (id: string, status: Status) => until(id, (found) => found.status === status),
    output: async (id: string) => {
      const { outcome } = await until(id, (found) => found.outcome)
      return outcome?.status === 'completed' ? outcome.output : outcome
    },
    /** Does to a run what an operator can. */
    operate: (id: string, act: (tx: Transaction, run: Run) => Promise<unknown>) =>
      write(async (tx) => act(tx, (await tx.lockRun(id))!.run)),
    history: async (id: string) => {
      const found = await rows('SELECT name, outcome FROM steps WHERE run_id = ? ORDER BY seq', id)
      return found.map(({ name, outcome }) => `${name} ${outcome}`)
    },
    /** Takes the next error that the engine reports, and lets its pause after it pass. */
    async survive() {
      const { message } = await when(() => errors.shift())
      clock.advance(1000)
      return message
    },
    /** The next write does all its work, and then keeps its locks until it is released. */
    holdNextWrite() {
      const [reached, released] = [gate(), gate()]
      meddlers.write.push((body, how) =>
        db.write(async (sql) => {
          const value = await body(sql)
          reached.open()
          await released.opened
          return value
        }, how),
      )
      return { reached: reached.opened, release: released.open }
    },
  }
}
