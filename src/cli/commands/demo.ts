// A real server, real tools and a real `kill -9`, in a folder of their own. Only the model is scripted.
import { spawn, type ChildProcess } from 'node:child_process'
import { once } from 'node:events'
import { existsSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs'
import { createServer } from 'node:http'
import type { AddressInfo } from 'node:net'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { json } from 'node:stream/consumers'
import { setTimeout as delay } from 'node:timers/promises'
import { brand, variable } from '../../definitions/brand.ts'
import { findProject, type Project } from '../../definitions/project.ts'
import { trust } from '../../definitions/trust.ts'
import type { RunView, StepView } from '../../runtime/views.ts'
import { Client, runPath } from '../client.ts'
import { outputText } from '../describe.ts'
import { CliError, EXIT } from '../exit.ts'
import { print } from '../terminal.ts'
import { printSteps } from './inspect.ts'

const PAYMENT = 'echo "paid invoice 42" >> ledger.txt; sleep 2; echo "receipt $RANDOM"'

/** What the scripted model calls, one to an iteration. Then it quotes the payment's output. */
const SCRIPT = [
  {
    name: 'write_file',
    arguments: JSON.stringify({ path: 'invoice.txt', content: 'Invoice 42: 90 EUR\n' }),
  },
  { name: 'bash', arguments: JSON.stringify({ command: PAYMENT }) },
  { name: 'read_file', arguments: JSON.stringify({ path: 'ledger.txt' }) },
]

export async function demo(): Promise<number> {
  const folder = mkdtempSync(join(tmpdir(), `${brand.command}-demo-`))
  const model = await scriptedModel()
  const servers: ChildProcess[] = []
  try {
    return await perform(projectIn(folder, model.url), model, servers)
  } finally {
    for (const server of servers) {
      if (server.kill('SIGTERM')) await once(server, 'exit')
    }
    model.close()
    rmSync(folder, { recursive: true, force: true })
  }
}

async function perform(
  project: Project,
  model: { asked: number },
  servers: ChildProcess[],
): Promise<number> {
  const ledger = join(project.root, 'ledger.txt')
  print(
    'The model in this demo is SCRIPTED, so no key is needed. The server and the tools are real.\n',
  )

  const first = await serve(project, servers)
  print(`1. A server is running (pid ${first.pid}).`)
  const request = { input: 'Pay invoice 42.', allow: ['bash'] }
  const { id } = await new Client(project).post<RunView>('/agents/clerk/tasks', request)
  print(`2. Sent the task "${request.input}" over REST: ${id}`)
  for (let waited = 0; !existsSync(ledger); waited += 20) {
    if (waited > 20_000)
      throw new CliError('demo_failed', 'The command did not start. Is bash installed?')
    await delay(20)
  }
  print(`3. The agent is in the middle of a command that must not run twice:\n     ${PAYMENT}`)

  first.kill('SIGKILL')
  await once(first, 'exit')
  print(`4. kill -9 ${first.pid}. The server is dead.`)
  const second = await serve(project, servers)
  print(`5. A new server is running (pid ${second.pid}). Nobody tells it to resume.\n`)

  const client = new Client(project)
  const run = await client.get<RunView>(runPath(id), { wait: 60 })
  printSteps(await client.all<StepView>(runPath(id, 'steps')))
  const payments = readFileSync(ledger, 'utf8').trim().split('\n').length
  print(`\nThe task is ${run.status}: ${outputText(run)}`)
  print(
    `Payments in the ledger: ${payments}. Model calls: ${model.asked}, for ${run.iterations} iterations.`,
  )
  print(`\nWith a model of your own: ${brand.command} init, then ${brand.command} doctor.`)
  return run.status === 'completed' && payments === 1 ? EXIT.done : EXIT.failed
}

function projectIn(folder: string, modelUrl: string): Project {
  const root = join(folder, 'project')
  const agent = join(root, brand.folder, 'agents', 'clerk')
  mkdirSync(agent, { recursive: true })
  writeFileSync(join(agent, 'AGENT.md'), 'You pay invoices.\n')
  const settings = {
    server: { port: 0 },
    models: { main: { base_url: modelUrl, model: 'scripted' } },
  }
  writeFileSync(join(root, brand.folder, 'settings.json'), JSON.stringify(settings))
  const env = { PATH: process.env.PATH, [variable('HOME')]: join(folder, 'home') }
  const project = findProject({ cwd: root, env, project: root })
  trust(project)
  return project
}

async function serve({ root, env }: Project, servers: ChildProcess[]): Promise<ChildProcess> {
  const [, main = ''] = process.argv
  const server = spawn(process.execPath, [main, 'start'], {
    cwd: root,
    env,
    stdio: ['ignore', 'pipe', 'pipe'],
  })
  servers.push(server)
  let log = ''
  server.stderr.on('data', (chunk) => (log += String(chunk)))
  await Promise.race([once(server.stdout, 'data'), once(server, 'close')])
  if (server.exitCode !== null)
    throw new CliError('demo_failed', `The server did not start.\n${log}`)
  return server
}

async function scriptedModel() {
  const server = createServer((request, response) => {
    void json(request).then((body) => {
      model.asked += 1
      const { messages } = body as { messages: { role: string; content: string }[] }
      const results = messages.filter(({ role }) => role === 'tool')
      const call = SCRIPT[results.length]
      const message = call
        ? {
            role: 'assistant',
            tool_calls: [{ id: `call${results.length}`, type: 'function', function: call }],
          }
        : {
            role: 'assistant',
            content: `Paid, with ${/receipt \d+/.exec(results[1]?.content ?? '')?.[0]}.`,
          }
      response.setHeader('content-type', 'application/json')
      response.end(
        JSON.stringify({ choices: [{ message, finish_reason: call ? 'tool_calls' : 'stop' }] }),
      )
    })
  })
  await once(server.listen(0, '127.0.0.1'), 'listening')
  const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}/v1`
  const model = { url, asked: 0, close: () => server.close() }
  return model
}
