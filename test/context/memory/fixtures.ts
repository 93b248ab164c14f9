import { readdirSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { type MemoryFiles, MemoryFolder } from '../../../src/context/memory/files.ts'
import { Memory } from '../../../src/context/memory/memory.ts'
import { sandbox } from '../../definitions/sandbox.ts'

export const project = { agent: 'coder', scope: 'global' } as const
export const own = { agent: 'coder', scope: 'agent' } as const

/** Memory in a real folder. Paths are relative to `memory/`. */
export function onDisk(initial: Record<string, string | Uint8Array> = {}) {
  const box = sandbox()
  const folder = join(box.project.folder, 'memory')
  const put = (path: string, text: string | Uint8Array) => box.write({ [`memory/${path}`]: text })
  for (const [path, text] of Object.entries(initial)) put(path, text)
  const files = new MemoryFolder(box.project)
  return {
    ...box,
    folder,
    files,
    put,
    memory: new Memory(files),
    text: (path: string) => readFileSync(join(folder, path), 'utf8'),
    names: () => readdirSync(folder).sort(),
  }
}

/** Memory's files as rows, with a hook before each write for a crash or another writer. */
export class Table implements MemoryFiles {
  readonly rows: Map<string, string>
  beforeWrite: (path: string) => void = () => {}

  constructor(rows: Record<string, string> = {}) {
    this.rows = new Map(Object.entries(rows))
  }

  async read(path: string) {
    const text = this.rows.get(path)
    return text === undefined ? undefined : { text, version: text }
  }

  async list(folder: string) {
    const prefix = folder && `${folder}/`
    const inside = [...this.rows.keys()].filter((path) => path.startsWith(prefix))
    return inside.map((path) => path.slice(prefix.length)).filter((name) => !name.includes('/'))
  }

  async write(path: string, text: string, version: string | undefined) {
    this.beforeWrite(path)
    if (this.rows.get(path) !== version) return false
    this.rows.set(path, text)
    return true
  }
}

export function facts(count: number): string[] {
  return Array.from({ length: count }, (_, at) => `- fact ${at + 1}`)
}

export function page(lines: string[]): string {
  return `${lines.join('\n')}\n`
}
