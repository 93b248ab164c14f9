import type { Dirent } from 'node:fs'
import { readdir } from 'node:fs/promises'
import { join } from 'node:path'
import { Type } from 'typebox'
import { defineTool, takes } from '../tool.ts'
import { inspect, notFound, resolvePath } from './paths.ts'

const MAX_ENTRIES = 1000

export const listDir = defineTool({
  name: 'list_dir',
  description: 'List one folder. Folders end in /, links in @.',
  parameters: takes({
    path: Type.Optional(Type.String({ description: 'Default: the workspace' })),
  }),
  replay: 'repeat',
  access: (args, workspace) => ({ kind: 'read', path: resolvePath(args.path ?? '.', workspace) }),

  async run(args, call) {
    const folder = resolvePath(args.path ?? '.', call.workspace)
    const stats = await inspect(folder, call)
    if (!stats) throw notFound(folder)
    if (!stats.isDirectory()) throw new Error(`${folder} is not a folder. Use read_file.`)

    const entries = await readdir(folder, { withFileTypes: true })
    const lines: string[] = []
    for (const entry of entries.sort((a, b) => (a.name < b.name ? -1 : 1))) {
      if (!call.files.visible(join(folder, entry.name))) continue
      if (lines.length === MAX_ENTRIES) {
        lines.push(`[Stopped at ${MAX_ENTRIES} entries. Use glob to find particular ones.]`)
        break
      }
      lines.push(label(entry))
    }
    return lines.join('\n') || '[The folder is empty.]'
  },
})

function label(entry: Dirent): string {
  // A line break in a name would pass for a second entry.
  const name = entry.name.includes('\n') ? JSON.stringify(entry.name) : entry.name
  return name + (entry.isDirectory() ? '/' : entry.isSymbolicLink() ? '@' : '')
}
