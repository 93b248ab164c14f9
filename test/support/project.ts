// A project in a temporary folder, with strict model servers behind its settings.
import { mkdirSync, mkdtempSync, readFileSync, realpathSync, rmSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { dirname, join } from 'node:path'
import { expect, onTestFinished } from 'vitest'
import { findProject } from '../../src/definitions/project.ts'
import { clusterFor, onCluster } from './cluster.ts'
import { startModelServer, type Request, type Script } from './model-server.ts'

export type Files = Record<string, string | Uint8Array | object>

export interface ProjectOptions {
  /** Answers the agents. */
  script?: Script
  /** Answers the hidden agents, which have a server of their own. See `hiddenAgentOf`. */
  hidden?: Script
  /** What the servers refuse above, in tokens. */
  window?: number
  hiddenWindow?: number
  /** agent.json by name. Each agent's AGENT.md names it, for `agentOf`. The default is `worker`. */
  agents?: Record<string, object>
  /** `models` entries are laid over the ones that lead to the servers. */
  settings?: Record<string, any>
  /** By path from the project's root. */
  files?: Files
  env?: NodeJS.ProcessEnv
  /** False leaves the `cluster` setting out, even where there are services for one. */
  cluster?: boolean
}

export function agentOf({ messages }: Request) {
  return /Your name is (.*)\./.exec(messages[0].content as string)?.[1]
}

export function hiddenAgentOf({ messages }: Request) {
  const openings = {
    compact: 'summarise',
    memory: 'pick',
    sort: 'sort',
    summary: 'condense',
    title: 'give',
  }
  const verb = (messages[0].content as string).split(' ')[1]
  return Object.entries(openings).find(([, word]) => word === verb)?.[0]
}

export const usualHidden: Script = (request) =>
  ({ title: 'A title', memory: 'NO_MEMORY' })[hiddenAgentOf(request) as string] ?? 'A summary.'

/** The files of a custom tool. `source` is the text of its function. */
export function customTool(name: string, source: string, manifest: object = {}): Files {
  const tool = { description: `The ${name} tool.`, parameters: {}, alwaysLoad: true, ...manifest }
  return {
    [`.khabot/tools/${name}/tool.json`]: tool,
    [`.khabot/tools/${name}/index.js`]: `module.exports = ${source}`,
  }
}

export type Sandbox = Awaited<ReturnType<typeof createProject>>

/** Removed after the test, which fails if a model server refused a request. */
export async function createProject(options: ProjectOptions = {}) {
  const { script = () => 'Done.', hidden = usualHidden, agents = { worker: {} } } = options
  const user = realpathSync(mkdtempSync(join(tmpdir(), 'khabot-')))
  const root = join(user, 'project')
  mkdirSync(root)
  const model = await startModelServer(script, { window: options.window })
  const helper = await startModelServer(hidden, { window: options.hiddenWindow })
  onTestFinished(async () => {
    await Promise.all([model.close(), helper.close()])
    rmSync(user, { recursive: true, force: true, maxRetries: 3 })
    expect({ refused: [...model.refusals, ...helper.refusals] }).toEqual({ refused: [] })
  })

  const env = { PATH: process.env.PATH, HOME: user, KHABOT_TRUST: '1', ...options.env }
  const project = findProject({ cwd: root, env, project: '.' })
  const cluster = onCluster && options.cluster !== false ? await clusterFor(project) : undefined

  const path = (name: string) => join(root, name)
  function write(files: Files) {
    for (const [name, content] of Object.entries(files)) {
      const raw = typeof content === 'string' || content instanceof Uint8Array
      mkdirSync(dirname(path(name)), { recursive: true })
      writeFileSync(path(name), raw ? content : JSON.stringify(content))
    }
  }
  /** Replaces settings.json. */
  function configure({ models = {}, ...settings }: Record<string, any>) {
    const side = { base_url: helper.url, model: 'small' }
    const entries = {
      ...models,
      main: { base_url: model.url, model: 'large', ...models.main },
      compact: { ...side, ...models.compact },
      title: { ...side, ...models.title },
    }
    write({
      '.khabot/settings.json': { server: { port: 0 }, cluster, ...settings, models: entries },
    })
  }

  configure(options.settings ?? {})
  for (const [name, definition] of Object.entries(agents)) {
    write({
      [`.khabot/agents/${name}/agent.json`]: definition,
      [`.khabot/agents/${name}/AGENT.md`]: `You are the ${name}.`,
    })
  }
  write(options.files ?? {})
  const read = (name: string) => readFileSync(path(name), 'utf8')
  const isNode = cluster !== undefined
  return { user, root, env, project, isNode, model, helper, path, write, read, configure }
}
