// An instance is named by its project's path, so a project that moves leaves its state behind.
import {
  existsSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  renameSync,
  writeFileSync,
} from 'node:fs'
import { basename, join, relative } from 'node:path'
import type { Agent } from '../definitions/agent.ts'
import type { Catalog } from '../definitions/catalog.ts'
import type { Project } from '../definitions/project.ts'
import { StorageError, type Db, type Sql } from '../engine/db.ts'
import { storeDocument, toDocument } from '../engine/documents.ts'
import { migrate } from '../engine/schema.ts'
import { Sqlite } from '../engine/sqlite.ts'
import { AGENT_WORKFLOW } from '../steps/launch.ts'
import type { AgentState } from '../steps/state.ts'
import { RequestError } from './error.ts'
import { migrations } from './format.ts'

/** The file in an instance that holds its project's path. */
const OWNER = 'project'
const DATABASE = 'data.db'

/** No daemon led to the run. A server makes the others by itself, as soon as it has been started. */
const ASKED_FOR = "json_array_length(state, '$.causes') = 0"

export interface Stranded {
  name: string
  root: string
  unfinished: number
}

/** Creates the instance's folder, for its user's eyes only. */
export function prepareInstance({ instance, root }: Project): void {
  mkdirSync(instance, { recursive: true, mode: 0o700 })
  if (!existsSync(join(instance, OWNER))) writeFileSync(join(instance, OWNER), root)
}

/** The instances with unfinished runs whose project is no longer where it was. */
export async function strandedInstances({ home }: Project): Promise<Stranded[]> {
  const stranded: Stranded[] = []
  for (const name of readdirSync(join(home, 'instances'))) {
    const folder = join(home, 'instances', name)
    const root = ownerOf(folder)
    if (root === undefined || existsSync(root)) continue
    const unfinished = await countRuns(folder, 'ended_at IS NULL').catch((error: unknown) => {
      if (error instanceof StorageError) return 0
      throw error
    })
    if (unfinished > 0) stranded.push({ name, root, unfinished })
  }
  return stranded
}

/** Makes another instance this project's. If it is interrupted, it can be run again. */
export async function adopt(catalog: Catalog, name: string): Promise<void> {
  const { project } = catalog
  const folder = join(project.home, 'instances', basename(name))
  const from = ownerOf(folder)
  if (from === undefined) throw new RequestError('not_found', `There is no instance named ${name}.`)
  if (folder === project.instance) return
  if ((await countRuns(project.instance, ASKED_FOR)) > 0) {
    throw new RequestError(
      'invalid_request',
      `This project has runs of its own, in ${project.instance}. Move that folder away first.`,
    )
  }
  // The home folder may be in the old place: it has either stayed there, or moved with the project.
  const stayed = (path: string) => isWithin(project.home, from) && isWithin(path, project.home)
  const followed = (path: string) => (stayed(path) ? path : rebased(path, from, project.root))
  // The workspaces of isolated tasks are in the instance's folder, and move with that.
  const move = (path: string) => rebased(followed(path), folder, project.instance)
  const database = catalog.settings().storage.path ?? join(folder, DATABASE)
  await using(database, (db) => db.write((sql) => relocate(sql, move), { sync: true }))
  // It may hold daemons' ticks, channels and notes in memory.
  if (existsSync(project.instance)) {
    renameSync(project.instance, `${project.instance}.replaced-${Date.now()}`)
  }
  writeFileSync(join(folder, OWNER), project.root)
  renameSync(folder, project.instance)
}

function ownerOf(folder: string): string | undefined {
  const file = join(folder, OWNER)
  return existsSync(file) ? readFileSync(file, 'utf8') : undefined
}

async function countRuns(folder: string, condition: string): Promise<number> {
  const query = `SELECT COUNT(*) AS count FROM runs WHERE workflow = ? AND ${condition}`
  const row = await using(join(folder, DATABASE), (db) =>
    db.read((sql) => sql.get<{ count: number }>(query, [AGENT_WORKFLOW])),
  )
  return row?.count ?? 0
}

async function using<T>(path: string, work: (db: Db) => Promise<T>): Promise<T | undefined> {
  if (!existsSync(path)) return undefined
  const db = new Sqlite(path, { onBroken: () => {} })
  try {
    await migrate(db, migrations)
    return await work(db)
  } finally {
    await db.close()
  }
}

function rebased(path: string, from: string, to: string): string {
  return isWithin(path, from) ? join(to, relative(from, path)) : path
}

function isWithin(path: string, folder: string): boolean {
  return `${path}/`.startsWith(`${folder}/`)
}

/** Points workspaces, and the agents of unfinished runs, at their new places. */
async function relocate(sql: Sql, move: (path: string) => string): Promise<void> {
  for (const table of ['sessions', 'channels']) {
    const rows = await sql.all<{ id: string; data: string }>(`SELECT id, data FROM ${table}`)
    for (const { id, data } of rows) {
      const record = JSON.parse(data) as { workspace?: string }
      if (record.workspace === undefined) continue
      const moved = JSON.stringify({ ...record, workspace: move(record.workspace) })
      await sql.run(`UPDATE ${table} SET data = ? WHERE id = ?`, [moved, id])
    }
  }

  const runs = await sql.all<{ id: string; sessionId: string; state: string }>(
    'SELECT id, session_id AS "sessionId", state FROM runs WHERE ended_at IS NULL AND workflow = ?',
    [AGENT_WORKFLOW],
  )
  for (const { id, sessionId, state } of runs) {
    const { definition } = JSON.parse(state) as AgentState
    const stored = await sql.get<{ body: string }>('SELECT body FROM documents WHERE hash = ?', [
      definition,
    ])
    if (!stored) continue
    const agent = JSON.parse(stored.body) as Agent
    const document = toDocument({ ...agent, folder: move(agent.folder) })
    await storeDocument(sql, document, sessionId)
    await sql.run('UPDATE runs SET state = ? WHERE id = ?', [
      state.replaceAll(definition, document.hash),
      id,
    ])
  }
}
