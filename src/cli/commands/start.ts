import { existsSync } from 'node:fs'
import { flushCompileCache } from 'node:module'
import { setTimeout as delay } from 'node:timers/promises'
import { brand } from '../../definitions/brand.ts'
import { Catalog } from '../../definitions/catalog.ts'
import type { Project } from '../../definitions/project.ts'
import { adopt, strandedInstances } from '../../runtime/moved.ts'
import { warningsAboutProject } from '../../runtime/project-warnings.ts'
import { databaseOf } from '../../runtime/services.ts'
import { mainModel } from '../../runtime/status.ts'
import { CliError, codeOf } from '../exit.ts'
import type { Invocation } from '../invocation.ts'
import { findServer, type Presence } from '../presence.ts'
import { startServer, type Server } from '../server.ts'
import { devoteProcessTo } from '../signals.ts'
import { print, shellQuote, tell } from '../terminal.ts'
import { ensureTrusted } from '../trusting.ts'

/** A short command may hold the database for a moment, and a killed server may still be dying. */
const PATIENCE_MS = 2000

export async function start(invocation: Invocation): Promise<void> {
  const { project } = invocation
  const port = invocation.port()
  await ensureTrusted(project)
  const adopted = invocation.text('adopt')
  if (adopted !== undefined) {
    const first = await findServer(project)
    if (first) throw alreadyRunning(first, ` Stop it first: ${invocation.suggest('stop')}`)
    await adopt(new Catalog(project), adopted)
  }

  const server = await startAlone(project, port)
  devoteProcessTo(server)
  print(server.presence.url)
  suggestRequests(server)
  for await (const warning of warnings(server, invocation)) tell(warning, 'yellow')
  // Node would save it only at a clean exit, and it is the start after a kill that should be quick.
  flushCompileCache()
  await server.stopped
}

async function startAlone(project: Project, port: number | undefined): Promise<Server> {
  for (const deadline = Date.now() + PATIENCE_MS; ; await delay(50 + Math.random() * 50)) {
    try {
      return await startServer(project, { port })
    } catch (error) {
      if (codeOf(error) !== 'storage_locked') throw error
      const first = await findServer(project)
      if (Date.now() < deadline && first?.passing !== false) continue
      throw first ? alreadyRunning(first) : error
    }
  }
}

function alreadyRunning({ passing, url, pid }: Presence, advice = ''): CliError {
  const who = passing ? 'Another command is serving' : 'A server is already running for'
  return new CliError('already_running', `${who} this project, at ${url} (pid ${pid}).${advice}`)
}

function suggestRequests({ presence: { url, secretFile }, runtime }: Server): void {
  const curl = `curl -H "${brand.secretHeader}: $(cat ${shellQuote(secretFile)})"`
  print(`${curl} ${shellQuote(`${url}/agents`)}`)
  const agent = runtime.services.catalog.agents().find((it) => 'agent' in it && it.agent.modes.task)
  if (!agent) return
  const tasks = shellQuote(`${url}/agents/${encodeURIComponent(agent.name)}/tasks?wait=120`)
  tell(`\nTo give an agent a task:\n  ${curl} ${tasks} -d '{"input": "What is in this folder?"}'\n`)
}

/** What does not keep the server from starting, but will not work as its user expects. */
async function* warnings({ runtime }: Server, invocation: Invocation): AsyncGenerator<string> {
  const { catalog } = runtime.services
  const { problem } = mainModel(runtime)
  if (problem) {
    yield `${problem}\nTo see ${brand.product} work without a model: ${brand.command} demo`
  }
  for (const listed of catalog.agents()) {
    if ('error' in listed) yield `The agent ${listed.name} is broken: ${listed.error}`
  }
  yield* warningsAboutProject(runtime.services)
  if (catalog.settings().cluster.postgres !== undefined && existsSync(databaseOf(catalog))) {
    const remedy = invocation.suggest('cluster', 'migrate')
    yield `The cluster does not have the runs in ${databaseOf(catalog)}. See: ${remedy} --help`
  }
  for (const { name, root, unfinished } of await strandedInstances(catalog.project)) {
    const remedy = invocation.suggest('start', '--adopt', name)
    yield `${root} is gone, and left ${unfinished} unfinished runs. If it is this project now, stop this server and run: ${remedy}`
  }
}
