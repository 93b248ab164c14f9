// A file for each running child, so that the next process can end those that this one left.
import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { endFamily, identify, type Identity, isAlive } from '../bash/processes.ts'

interface ProcessRecord {
  server: Identity
  owner: Identity | undefined
}

/** Records a session leader that this process started. The function returned ends its family. */
export function record(folder: string, server: Identity): () => Promise<void> {
  const file = join(folder, `${server.pid}.json`)
  mkdirSync(folder, { recursive: true, mode: 0o700 })
  const content: ProcessRecord = { server, owner: identify(process.pid) }
  writeFileSync(file, JSON.stringify(content))
  return () => end(file, server)
}

/** Ends the servers whose owner is gone. Those of a living process are its own business. */
export async function reap(folder: string): Promise<void> {
  const names = existsSync(folder) ? readdirSync(folder) : []
  const files = names.filter((name) => /^\d+\.json$/.test(name)).map((name) => join(folder, name))
  await Promise.all(
    files.map(async (file) => {
      const { server, owner } = read(file)
      if (!owner || !isAlive(owner)) await end(file, server)
    }),
  )
}

async function end(file: string, server: Identity | undefined): Promise<void> {
  if (server) await endFamily(server)
  rmSync(file, { force: true })
}

/** Records are not synced: a power cut may empty one, but it also ends the server. */
function read(file: string): Partial<ProcessRecord> {
  try {
    return JSON.parse(readFileSync(file, 'utf8')) as ProcessRecord
  } catch {
    return {}
  }
}
