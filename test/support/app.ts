// The whole server inside the test's process, where its clock and its database can be tampered with.
import { readFileSync } from 'node:fs'
import { expect, onTestFinished } from 'vitest'
import { startServer, type Server } from '../../src/cli/server.ts'
import type { Clock } from '../../src/engine/clock.ts'
import { apiOver, sendTo, type Send } from './api.ts'
import { CRASHED, FaultyDb, type Fault } from './faulty-db.ts'
import { expectSoundStore } from './invariants.ts'
import { createProject, type ProjectOptions } from './project.ts'

export interface AppOptions extends ProjectOptions {
  clock?: Clock
  /** One for each life of the server, which is restarted after each. */
  faults?: Fault[]
  /** The test cuts the power, so every sync has to be recorded. */
  powerCuts?: boolean
}

export type App = Awaited<ReturnType<typeof startApp>>

/** After the test, the store's invariants are checked, and that no error was logged. */
export async function startApp(options: AppOptions = {}) {
  // Temporal keeps its own time, and its wakes would shift the numbers of the commits.
  const cluster = !options.clock && !options.faults
  const sandbox = await createProject({ cluster, ...options })
  const faults = [...(options.faults ?? [])]
  const tracksSyncs = options.powerCuts ?? faults.some(({ when }) => when === 'power')
  const logs: any[] = []
  let db: FaultyDb
  let crashes = 0
  let server: Promise<Server>

  function boot() {
    const openDb = (path: string) => {
      db = new FaultyDb(path, { tracksSyncs })
      db.fault = faults.shift()
      db.onCrash = () => {
        crashes += 1
        void restart()
      }
      return db
    }
    const logTo = { write: (line: string) => logs.push(JSON.parse(line)) }
    return startServer(sandbox.project, { clock: options.clock, openDb, logTo })
  }

  let whileDown: (() => unknown) | undefined
  function restart() {
    server = server
      .then(
        (old) => old.stop(),
        () => {},
      )
      .then(async () => {
        const pause = whileDown
        whileDown = undefined
        await pause?.()
        return boot()
      })
    // A start that is itself crashed is followed by another.
    server.catch(() => {})
    return current()
  }

  async function current(): Promise<Server> {
    for (;;) {
      const life = server
      const started = await life.catch((error) => {
        if (life === server) throw error
      })
      if (started && life === server) return started
    }
  }

  /** A request that a restart cuts off is sent again, as a careful client would. */
  const send: Send = async (...request) => {
    for (;;) {
      const { url, secretFile } = (await current()).presence
      const life = server
      const answer = await sendTo(url, readFileSync(secretFile, 'utf8'), ...request).catch(
        (error) => {
          if (life === server) throw error
        },
      )
      if (answer && (life === server || answer.status < 500)) return answer
    }
  }

  server = boot()
  await current()
  const errors = () =>
    logs.filter(({ level, err }) => level === 'error' && err?.message !== CRASHED)
  const app = {
    ...sandbox,
    ...apiOver(send),
    logs,
    /** Set by a test in which errors are to be logged. */
    expectsErrors: false,
    server: current,
    db: () => db,
    crashes: () => crashes,
    /** A clean stop and a start. */
    restart: (meanwhile?: () => unknown) => {
      whileDown = meanwhile
      return restart()
    },
    /** Nothing more is stored from this instant, as after `kill -9`. Then the server starts again. */
    crash: (meanwhile?: () => unknown, how?: { power: boolean }) => {
      whileDown = meanwhile
      db.crash(how)
      return current()
    },
  }
  onTestFinished(async () => {
    faults.length = 0
    db.fault = undefined
    const last = await current()
    try {
      await expectSoundStore(db)
    } finally {
      await last.stop()
    }
    if (!app.expectsErrors) expect({ logged: errors() }).toEqual({ logged: [] })
  })
  return app
}
