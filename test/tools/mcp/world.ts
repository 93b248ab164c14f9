import { existsSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { fileURLToPath } from 'node:url'
import { onTestFinished } from 'vitest'
import type { McpEntries, McpServer } from '../../../src/definitions/mcp.ts'
import { findProject } from '../../../src/definitions/project.ts'
import { identify } from '../../../src/tools/bash/processes.ts'
import { McpServers } from '../../../src/tools/mcp/servers.ts'
import type { Call } from '../../../src/tools/tool.ts'
import { sandbox } from '../sandbox.ts'

const SCRIPT = fileURLToPath(new URL('scripted-server.mjs', import.meta.url))
const TOOLS = [{ name: 'act' }, { name: 'look', annotations: { readOnlyHint: true } }]

/** Servers for a temporary project, closed after the test. */
export function world(options: { env?: NodeJS.ProcessEnv; waitSeconds?: number } = {}) {
  const box = sandbox()
  const project = findProject({
    cwd: box.workspace,
    env: { HOME: box.root, ...options.env },
    project: '.',
  })
  const folder = join(box.root, 'mcp')
  const log: string[] = []
  const servers = new McpServers({
    project,
    folder,
    environment: () => ({ PATH: process.env.PATH ?? '' }),
    log: (message) => log.push(message),
    waitSeconds: options.waitSeconds ?? 50,
  })
  onTestFinished(() => servers.close())

  const PIDS = join(box.root, 'pids')
  const scripted = (env: Record<string, string> = {}, tools: unknown[] = TOOLS): McpServer => ({
    command: process.execPath,
    args: [SCRIPT],
    env: { PIDS, TOOLS: JSON.stringify(tools), ...env },
  })
  const started = () => (existsSync(PIDS) ? readFileSync(PIDS, 'utf8').trim().split('\n') : [])
  const living = () => started().filter((pid) => identify(Number(pid)))

  async function list(entries: McpEntries, names: string[] = []) {
    const listing = await servers.tools(entries, names, new AbortController().signal)
    const tool = (name: string) => {
      const found = listing.tools.find((it) => it.name.endsWith(`__${name}`))
      if (!found) throw new Error(`No ${name}: ${JSON.stringify(listing.problems)}`)
      return found
    }
    const run = (name: string, args = {}, call?: Partial<Call>) => box.run(tool(name), args, call)
    const json = async (name: string, args = {}) => JSON.parse((await run(name, args)).text)
    return { ...listing, names: listing.tools.map(({ name }) => name), tool, run, json }
  }

  return { box, project, folder, log, servers, scripted, started, living, list }
}
