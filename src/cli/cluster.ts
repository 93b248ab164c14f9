// Wires a node to its cluster. Loaded only when one is configured, as are the packages that it needs.
import { randomUUID } from 'node:crypto'
import { existsSync, readFileSync } from 'node:fs'
import { createRequire } from 'node:module'
import { join } from 'node:path'
import { brand, packageRoot } from '../definitions/brand.ts'
import type { ClusterSettings } from '../definitions/cluster.ts'
import { Depot } from '../definitions/depot.ts'
import { replaceSynced } from '../definitions/durable.ts'
import { invalid, messageOf } from '../definitions/error.ts'
import { resolvePath, type Project } from '../definitions/project.ts'
import type { TemporalOptions } from '../engine/cluster/temporal.ts'
import type { Db } from '../engine/db.ts'
import { Sqlite } from '../engine/sqlite.ts'
import { prepareInstance } from '../runtime/moved.ts'
import type { Membership } from '../runtime/open.ts'
import { CliError } from './exit.ts'

export interface Node extends Membership {
  db: Db
  /** Closes the database, and lets another process be this node. */
  leave(): Promise<void>
}

export async function joinCluster(
  project: Project,
  postgres: string,
  settings: ClusterSettings,
  openDb?: () => Db,
): Promise<Node> {
  assertInstalled()
  const { temporal, name, workspace } = settings
  const options = { name, workspace, postgres, temporal: temporalOf(project, temporal) }
  const { ClusterDispatcher } = await import('../engine/cluster/dispatcher.ts')
  await new Depot(project, settings).prepare()

  // A node is an instance folder, with its spool. An empty database there serves as its lock.
  prepareInstance(project)
  const lock = new Sqlite(join(project.instance, 'node.lock'), { onBroken: () => {} })
  const node = await nodeOf(project)
  const db = openDb?.() ?? (await connect(postgres))
  return {
    node,
    db,
    dispatcher: (host, terms) => new ClusterDispatcher(host, { ...options, ...terms, node }),
    leave: () => db.close().finally(() => lock.close()),
  }
}

export async function connect(postgres: string): Promise<Db> {
  assertInstalled()
  const { Postgres } = await import('../engine/cluster/postgres.ts')
  return new Postgres(postgres)
}

export async function nodeOf({ instance }: Project): Promise<string> {
  const file = join(instance, 'node')
  if (!existsSync(file)) await replaceSynced(file, randomUUID())
  return readFileSync(file, 'utf8').trim()
}

function assertInstalled(): void {
  const require = createRequire(import.meta.url)
  const { peerDependencies } = require(join(packageRoot, 'package.json')) as {
    peerDependencies: Record<string, string>
  }
  const missing = Object.entries(peerDependencies).filter(
    ([name]) => !require.resolve.paths(name)?.some((folder) => existsSync(join(folder, name))),
  )
  if (missing.length === 0) return
  const packages = missing.map(([name, range]) => `'${name}@${range}'`).join(' ')
  throw new CliError(
    'cluster_not_installed',
    `A cluster needs packages that ${brand.product} does not carry. Install them beside it, with -g if it is global:\n  npm install ${packages}`,
  )
}

function temporalOf(
  { root, env }: Project,
  { tls, ...temporal }: ClusterSettings['temporal'],
): TemporalOptions {
  if (!tls) return temporal
  function read(key: 'caFile' | 'certFile' | 'keyFile'): Buffer | undefined {
    const path = tls?.[key]
    try {
      return path === undefined ? undefined : readFileSync(resolvePath(root, path, env))
    } catch (error) {
      throw invalid('settings', `cluster.temporal.tls.${key} cannot be read: ${messageOf(error)}`)
    }
  }
  const [crt, key] = [read('certFile'), read('keyFile')]
  if (!crt !== !key) {
    throw invalid('settings', 'cluster.temporal.tls needs both certFile and keyFile, or neither')
  }
  return {
    ...temporal,
    tls: {
      serverRootCACertificate: read('caFile'),
      serverNameOverride: tls.serverName,
      clientCertPair: crt && key && { crt, key },
    },
  }
}
