import { existsSync, readdirSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { gunzipSync } from 'node:zlib'
import { applyRetention } from '../../src/runtime/retention/retention.ts'
import type { App } from '../support/app.ts'
import { CRASHED } from '../support/faulty-db.ts'

export const DAY = 86_400_000

/** Begun again after a crash, as the next start would. */
export async function retain(app: App): Promise<void> {
  const crashes = app.crashes()
  await applyRetention((await app.server()).runtime).catch((error) => {
    if (error.message !== CRASHED) throw error
  })
  if (app.crashes() > crashes) await retain(app)
}

export function archived({ project }: Pick<App, 'project'>, table: string): any[] {
  const folder = join(project.instance, 'archive')
  return (existsSync(folder) ? readdirSync(folder) : [])
    .filter((name) => name.endsWith('.jsonl.gz'))
    .flatMap((name) =>
      String(gunzipSync(readFileSync(join(folder, name))))
        .trim()
        .split('\n'),
    )
    .flatMap((line) => (line ? JSON.parse(line) : []))
    .filter((row) => row.table === table)
}

export const stored = (app: App, query: string) => app.db().read((sql) => sql.all<any>(query))

export const tick = async (app: App, payload: string) =>
  app.settled(await app.post('/daemons/watcher/trigger', { payload }))

export const watcher = { modes: { daemon: { triggers: ['agent.error'] } } }

export async function accessTo(app: App) {
  const { url, secretFile } = (await app.server()).presence
  return { url, secret: readFileSync(secretFile, 'utf8') }
}
