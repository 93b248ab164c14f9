import { keyName } from '../../definitions/json.ts'
// What an entry means once its variables are expanded.
import type { McpEntries, McpServer } from '../../definitions/mcp.ts'
import { isFolder, type Project, resolvePath } from '../../definitions/project.ts'
import { singleQuoted } from '../../definitions/quoting.ts'
import { expand } from '../../definitions/variables.ts'
import type { Executable } from '../child/child.ts'
import { webUrl } from '../web/download.ts'

export interface Program extends Executable {
  type: 'stdio'
}

export interface Endpoint {
  type: 'http' | 'sse'
  url: URL
  headers: Record<string, string>
}

/** What every server shares. */
export interface Host {
  project: Project
  /** Holds a record of each server process, for as long as it may be running. */
  folder: string
  /** For child processes, without secrets. */
  environment(): Record<string, string>
  log(message: string): void
}

/** Throws if the entry cannot work as it stands. */
export function targetOf(written: McpServer, host: Host): Program | Endpoint {
  const { root, env } = host.project
  const entry = expand(written, env, (name, path) => {
    throw new Error(`${keyName(path)} needs the variable ${name}, which is not set`)
  })
  const { command, url, type = url === undefined ? 'stdio' : 'http' } = entry
  if (command && url) throw new Error('give it a command or a url, not both')
  if (type !== 'stdio') {
    if (!url) throw new Error('it needs a url')
    return { type, url: webUrl(url), headers: entry.headers ?? {} }
  }
  if (!command) throw new Error('it needs a command')
  const cwd = resolvePath(root, entry.cwd ?? '.', env)
  if (!isFolder(cwd)) throw new Error(`its cwd, ${cwd}, is not a folder`)
  return {
    type,
    command: command.startsWith('~/') ? resolvePath(root, command, env) : command,
    args: entry.args ?? [],
    env: { ...host.environment(), ...entry.env },
    cwd,
  }
}

/** The stdio entries as shell lines, so that the scripts which they name can be protected. */
export function mcpCommands(entries: McpEntries, env: NodeJS.ProcessEnv = process.env): string[] {
  return Object.values(expand(entries, env, () => '')).flatMap((entry) => {
    const { command, args = [], cwd } = entry
    if (!command) return []
    const variables = Object.entries(entry.env ?? {})
      .filter(([name]) => /^[a-z_]\w*$/i.test(name))
      .map(([name, value]) => `${name}=${singleQuoted(value)}`)
    const line = [...variables, ...[command, ...args].map(singleQuoted)].join(' ')
    return cwd ? `cd ${singleQuoted(cwd)} && ${line}` : line
  })
}
