// The commands that work on a cluster's database itself. They need no Temporal, and no node running.
import { existsSync, readdirSync, renameSync } from 'node:fs'
import { join, relative } from 'node:path'
import { MemoryFolder } from '../../context/memory/files.ts'
import { Catalog } from '../../definitions/catalog.ts'
import { isHome, type Project } from '../../definitions/project.ts'
import { flagDue } from '../../engine/cluster/outbox.ts'
import { migrate } from '../../engine/schema.ts'
import { Sqlite } from '../../engine/sqlite.ts'
import { migrations } from '../../runtime/format.ts'
import { moveIn } from '../../runtime/move-in.ts'
import { databaseOf } from '../../runtime/services.ts'
import { connect, nodeOf } from '../cluster.ts'
import { wrongCall } from '../exit.ts'
import type { Invocation } from '../invocation.ts'
import { findServer } from '../presence.ts'
import { print, printJson, tell } from '../terminal.ts'
import { ensureTrusted } from '../trusting.ts'

export async function migrateToCluster(invocation: Invocation): Promise<void> {
  const { project } = invocation
  const { catalog, cluster } = await open(project)
  const database = databaseOf(catalog)
  if (!existsSync(database)) throw wrongCall(`There is nothing to migrate: no ${database}.`)
  if (await findServer(project)) {
    throw wrongCall(`Stop this project's server first: ${invocation.suggest('stop')}`)
  }

  const db = new Sqlite(database, { onBroken: () => {} })
  const memory = { files: new MemoryFolder(project), paths: memoryPaths(project) }
  const moved = await moveIn({ db, memory, node: await nodeOf(project) }, cluster).finally(() =>
    Promise.all([db.close(), cluster.close()]),
  )
  // Left in its place, it would run the same work again if the setting were ever taken away.
  const kept = `${database}.migrated`
  renameSync(database, kept)

  if (invocation.flag('json')) return printJson({ ...moved, kept })
  print(
    `Copied ${moved.sessions} sessions, ${moved.runs} runs and ${moved.memoryFiles} memory files.`,
  )
  tell(`The old database is kept as ${kept}. To go on: ${invocation.suggest('start')}`)
}

export async function wakeCluster(invocation: Invocation): Promise<void> {
  const { cluster } = await open(invocation.project)
  const runs = await migrate(cluster, migrations)
    .then(() => cluster.write((sql) => flagDue(sql), { sync: true }))
    .finally(() => cluster.close())
  if (invocation.flag('json')) printJson({ runs })
  else print(`The nodes will tell Temporal of ${runs} runs.`)
}

async function open(project: Project) {
  await ensureTrusted(project)
  const catalog = new Catalog(project)
  const { postgres } = catalog.settings().cluster
  if (postgres === undefined) throw wrongCall('Set cluster.postgres in the settings first.')
  return { catalog, cluster: await connect(postgres) }
}

function memoryPaths(project: Project): string[] {
  const folder = join(isHome(project) ? project.instance : project.folder, 'memory')
  if (!existsSync(folder)) return []
  return readdirSync(folder, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile() && entry.name.endsWith('.md'))
    .map((entry) => relative(folder, join(entry.parentPath, entry.name)))
}
