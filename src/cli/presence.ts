// How a command finds the project's server: by a file that the server writes into its instance.
import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import type { Project } from '../definitions/project.ts'
import { exchange } from './exchange.ts'

export interface Presence {
  url: string
  pid: number
  /** As in `/health`. */
  id: string
  secretFile: string
  /** It is a command that hosts the API for as long as it runs. */
  passing: boolean
}

export function presenceFile({ instance }: Project): string {
  return join(instance, 'server.json')
}

function readPresence(project: Project): Presence | undefined {
  try {
    const presence = JSON.parse(readFileSync(presenceFile(project), 'utf8')) as Presence
    // Throws if there is no such process.
    process.kill(presence.pid, 0)
    return presence
  } catch {
    return undefined
  }
}

/** The file outlives a killed server, whose pid and port may since have gone to strangers. */
export async function findServer(project: Project): Promise<Presence | undefined> {
  const presence = readPresence(project)
  if (!presence) return undefined
  const signal = AbortSignal.timeout(10_000)
  const health = await exchange(`${presence.url}/health`, { signal }).catch(() => undefined)
  return (health?.body as { id?: string } | undefined)?.id === presence.id ? presence : undefined
}

/** A server removes its file as the last thing that it does. */
export function isHeldBy(project: Project, { id }: Presence): boolean {
  return readPresence(project)?.id === id
}
