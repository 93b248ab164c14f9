import { readdirSync, statSync } from 'node:fs'
import { join } from 'node:path'

/** The size of all the files in a folder and below it. */
export function bytesIn(folder: string): number {
  return readdirSync(folder, { recursive: true, encoding: 'utf8' })
    .map((name) => statSync(join(folder, name)))
    .reduce((sum, entry) => sum + (entry.isFile() ? entry.size : 0), 0)
}
