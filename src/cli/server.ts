// Wires a server together: definitions, database, runtime and HTTP.
import { randomBytes, randomUUID } from 'node:crypto'
import { once } from 'node:events'
import { existsSync, mkdirSync, readFileSync, rmSync } from 'node:fs'
import { createServer, type Server as HttpServer } from 'node:http'
import type { AddressInfo } from 'node:net'
import { dirname, join } from 'node:path'
import writeFileAtomic from 'write-file-atomic'
import { Gate } from '../api/gate.ts'
import { createApp } from '../api/http.ts'
import { Catalog } from '../definitions/catalog.ts'
import { messageOf } from '../definitions/error.ts'
import type { Project } from '../definitions/project.ts'
import type { Settings } from '../definitions/settings.ts'
import { systemClock, type Clock } from '../engine/clock.ts'
import type { Db } from '../engine/db.ts'
import { Sqlite } from '../engine/sqlite.ts'
import { trackTrees } from '../runtime/idle.ts'
import { Keyring } from '../runtime/keyring.ts'
import { createLog } from '../runtime/log.ts'
import { prepareInstance } from '../runtime/moved.ts'
import { openRuntime, type Runtime } from '../runtime/runtime.ts'
import { databaseOf } from '../runtime/services.ts'
import { CliError, codeOf } from './exit.ts'
import { isHeldBy, presenceFile, type Presence } from './presence.ts'

export interface ServerOptions {
  /** Serves one command: on a port of its own, and advancing only the trees that it is asked about. */
  passing?: boolean
  port?: number
  clock?: Clock
  logTo?: { write(line: string): void }
  openDb?(path: string): Db
}

export interface Server {
  presence: Presence
  runtime: Runtime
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

  prepareInstance(project)
  const database = databaseOf(catalog)
  mkdirSync(dirname(database), { recursive: true, mode: 0o700 })
  // The database's lock is what makes this the project's only server, so it is taken first.
  const db = options.openDb?.(database) ?? new Sqlite(database, { onBroken })
  const http = createServer({ keepAliveTimeout: 65_000 })
  try {
    const { secret, secretFile } = secretOf(project, settings)
    keyring.add(secret)
    const scope = passing ? 'woken' : 'all'
    const runtime = await openRuntime({
      catalog,
      keyring,
      db,
      clock,
      random: Math.random,
      scope,
      log,
    })
    const address = passing ? { host: '127.0.0.1', port: 0 } : settings.server
    const url = await listen(http, address)
    const presence = { url, pid: process.pid, id: randomUUID(), secretFile, passing }

    let shutdown = () => {}
    const stopped = new Promise<void>((resolve) => (shutdown = resolve)).then(async () => {
      await runtime.stop()
      await close(http)
      await db.close()
      // In the same turn as the lock was released, and only if no successor has written its own.
      if (isHeldBy(project, presence)) rmSync(presenceFile(project))
    })
    const gate = new Gate({ ...settings.server, secret })
    http.on('request', createApp({ runtime, id: presence.id, shutdown }, gate))
    writeFileAtomic.sync(presenceFile(project), JSON.stringify(presence), {
      mode: 0o600,
      fsync: false,
    })
    const settle = passing ? trackTrees(runtime) : async () => {}
    await runtime.start()
    return { presence, runtime, settle, stopped, stop: () => (shutdown(), stopped) }
  } catch (error) {
    http.close()
    await db.close()
    throw error
  }
}

/** A configured secret gets a file too, which is how commands and `curl` find it. */
function secretOf({ instance }: Project, { server }: Settings) {
  const secretFile = join(instance, server.secret ? 'secret.configured' : 'secret')
  if (server.secret || !existsSync(secretFile)) {
    writeFileAtomic.sync(secretFile, server.secret ?? randomBytes(32).toString('base64url'), {
      mode: 0o600,
    })
  }
  const secret = readFileSync(secretFile, 'utf8').trim()
  if (secret === '')
    throw new CliError('empty_secret', `${secretFile} is empty. Delete it to get a new secret.`)
  return { secret, secretFile }
}

async function listen(
  http: HttpServer,
  { host, port }: { host: string; port: number },
): Promise<string> {
  try {
    await once(http.listen({ host, port, backlog: 4096 }), 'listening')
  } catch (error) {
    const why = codeOf(error) === 'EADDRINUSE' ? 'it is already in use' : messageOf(error)
    throw new CliError(
      'cannot_listen',
      `Cannot listen on port ${port} of ${host}: ${why}. Choose another with --port, or 0 for any.`,
    )
  }
  const reachable = host === '0.0.0.0' || host === '::' ? '127.0.0.1' : host
  const name = reachable.includes(':') ? `[${reachable}]` : reachable
  return `http://${name}:${(http.address() as AddressInfo).port}`
}

async function close(http: HttpServer): Promise<void> {
  const sweep = setInterval(() => http.closeIdleConnections(), 10)
  const force = setTimeout(() => http.closeAllConnections(), DRAIN_MS)
  await new Promise((resolve) => http.close(resolve))
  clearInterval(sweep)
  clearTimeout(force)
}
