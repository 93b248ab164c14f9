// Wires a server together: definitions, database, runtime, HTTP and Ably.
import { randomBytes, randomUUID } from 'node:crypto'
import { existsSync, mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs'
import { createServer, type Server as HttpServer } from 'node:http'
import { dirname, join } from 'node:path'
import type { AblyTransport } from '../api/ably/transport.ts'
import { Gate } from '../api/gate.ts'
import { createApp } from '../api/http.ts'
import type { ServerHost } from '../api/routes/server.ts'
import { openChannels } from '../channels/open.ts'
import { Catalog } from '../definitions/catalog.ts'
import { replaceSynced } from '../definitions/durable.ts'
import type { Project } from '../definitions/project.ts'
import type { Settings } from '../definitions/settings.ts'
import { systemClock, type Clock } from '../engine/clock.ts'
import type { Db } from '../engine/db.ts'
import { Sqlite } from '../engine/sqlite.ts'
import { trackTrees } from '../runtime/idle.ts'
import { Keyring } from '../runtime/keyring.ts'
import { createLog } from '../runtime/log.ts'
import { prepareInstance } from '../runtime/moved.ts'
import { openRuntime, type Membership } from '../runtime/open.ts'
import type { Runtime } from '../runtime/runtime.ts'
import { databaseOf } from '../runtime/services.ts'
import { CliError } from './exit.ts'
import { listen } from './listen.ts'
import { isHeldBy, presenceFile, type Presence } from './presence.ts'

export interface ServerOptions {
  /** Serves one command: on a port of its own, and advancing only the trees that it is asked about. */
  passing?: boolean
  port?: number
  clock?: Clock
  logTo?: { write(line: string): void }
  openDb?(this: void, path: string): Db
}

export interface Server {
  presence: Presence
  runtime: Runtime
  /** Only where the settings enable it, and never in a passing server. */
  ably?: AblyTransport
  /** Resolves once the trees that a passing server has touched are settled. */
  settle(onBusy: () => void): Promise<void>
  stop(): Promise<void>
  stopped: Promise<void>
}

/** For answers that are on their way when the server stops. */
const DRAIN_MS = 1000

export async function startServer(project: Project, options: ServerOptions = {}): Promise<Server> {
  const { passing = false, clock = systemClock } = options
  const catalog = new Catalog(project, { server: { port: options.port } })
  const settings = catalog.settings()
  const keyring = new Keyring(catalog)
  const log = createLog(keyring, passing ? 'error' : 'info', options.logTo ?? process.stderr)
  const onBroken = (err: Error) => {
    log.fatal({ err }, 'the database cannot be synced')
    process.exit(1)
  }

  const remote = settings.ably.enabled && !passing ? await import('./remote.ts') : undefined

  // The store's lock is what makes this the instance's only server, so it is taken first.
  const { db, cluster, release } = await openStore(catalog, options, onBroken)
  const http = createServer({ keepAliveTimeout: 65_000 })
  let opened: Runtime | undefined
  try {
    const { secret, secretFile } = await secretOf(project, settings)
    keyring.add(secret)
    if (cluster && project.env.PGPASSWORD) keyring.add(project.env.PGPASSWORD)
    const scope = passing ? 'woken' : 'all'
    const runtime = await openRuntime({
      catalog,
      keyring,
      db,
      clock,
      random: Math.random,
      scope,
      log,
      cluster,
    })
    opened = runtime
    const closeChannels = openChannels(runtime)
    const address = passing ? { host: '127.0.0.1', port: 0 } : settings.server
    const url = await listen(http, address)
    const presence = { url, pid: process.pid, id: randomUUID(), secretFile, passing }

    const { promise: asked, resolve: shutdown } = Promise.withResolvers<void>()
    const stopped = asked.then(async () => {
      await runtime.stop()
      await Promise.all([close(http), closeChannels(), ably?.stop(DRAIN_MS)])
      await release()
      // In the same turn as the lock was released, and only if no successor has written its own.
      if (isHeldBy(project, presence)) rmSync(presenceFile(project))
    })
    const ablyStatus = () => ably?.status()
    const host: ServerHost = { runtime, id: presence.id, shutdown, ablyStatus }
    const ably: AblyTransport | undefined = remote?.ablyFor(host)
    if (ably) runtime.services.publishAlert = (alert) => ably.publishAlert(alert)
    const gate = new Gate({ ...settings.server, secret })
    http.on('request', createApp(host, gate))
    const settle = passing ? trackTrees(runtime) : async () => {}
    await replaceSynced(presenceFile(project), JSON.stringify(presence))
    await runtime.start()
    ably?.start()
    return { presence, runtime, ably, settle, stopped, stop: () => (shutdown(), stopped) }
  } catch (error) {
    http.close()
    await opened?.stop()
    await release()
    throw error
  }
}

async function openStore(
  catalog: Catalog,
  { openDb }: ServerOptions,
  onBroken: (error: Error) => void,
): Promise<{ db: Db; cluster?: Membership; release(this: void): Promise<void> }> {
  const { project } = catalog
  const database = databaseOf(catalog)
  const { cluster: settings } = catalog.settings()
  if (settings.postgres !== undefined) {
    const { joinCluster } = await import('./cluster.ts')
    const open = openDb && (() => openDb(database))
    const cluster = await joinCluster(project, settings.postgres, settings, open)
    return { db: cluster.db, cluster, release: () => cluster.leave() }
  }
  prepareInstance(project)
  mkdirSync(dirname(database), { recursive: true, mode: 0o700 })
  // SQLite would make it readable by all. Its log takes the same mode.
  if (!existsSync(database)) writeFileSync(database, '', { mode: 0o600, flag: 'a' })
  const db = openDb?.(database) ?? new Sqlite(database, { onBroken })
  return { db, release: () => db.close() }
}

/** A configured secret gets a file too, which is how commands and `curl` find it. */
async function secretOf({ instance }: Project, { server }: Settings) {
  const secretFile = join(instance, server.secret ? 'secret.configured' : 'secret')
  if (server.secret || !existsSync(secretFile)) {
    await replaceSynced(secretFile, server.secret ?? randomBytes(32).toString('base64url'))
  }
  const secret = readFileSync(secretFile, 'utf8').trim()
  if (secret === '')
    throw new CliError('empty_secret', `${secretFile} is empty. Delete it to get a new secret.`)
  return { secret, secretFile }
}

async function close(http: HttpServer): Promise<void> {
  const sweep = setInterval(() => http.closeIdleConnections(), 10)
  const force = setTimeout(() => http.closeAllConnections(), DRAIN_MS)
  await new Promise((resolve) => http.close(resolve))
  clearInterval(sweep)
  clearTimeout(force)
}
