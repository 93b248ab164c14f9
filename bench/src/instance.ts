// The built product in a process of its own, with default durability, on a project in a temporary folder.
import { spawn, type ChildProcess } from 'node:child_process'
import { once } from 'node:events'
import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { dirname, join } from 'node:path'
import { createInterface } from 'node:readline'
import { exchange } from '../../dist/cli/exchange.js'
import { brand, packageRoot, variable } from '../../dist/definitions/brand.js'
import { findProject, type Project } from '../../dist/definitions/project.js'
import type { Page } from '../../dist/runtime/views.js'

const { bin } = JSON.parse(readFileSync(join(packageRoot, 'package.json'), 'utf8')) as {
  bin: Record<string, string>
}

export const MAIN = join(packageRoot, ...Object.values(bin).slice(0, 1))

export class Instance {
  readonly project: Project
  /** The errors that its servers logged, and any end of one that was not asked for. */
  readonly troubles: string[] = []
  readonly #folder = mkdtempSync(join(tmpdir(), 'bench-'))
  #server: { child: ChildProcess; url: string; secret: string } | undefined

  /** `files` go into the definitions folder. There is always an agent named `worker`. */
  constructor(files: Record<string, string | object>) {
    const root = join(this.#folder, 'project')
    for (const [name, content] of Object.entries({
      'agents/worker/AGENT.md': 'Do the job.',
      ...files,
    })) {
      const path = join(root, brand.folder, name)
      mkdirSync(dirname(path), { recursive: true })
      writeFileSync(path, typeof content === 'string' ? content : JSON.stringify(content))
    }
    const env = { PATH: process.env.PATH, HOME: this.#folder, [variable('TRUST')]: '1' }
    this.project = findProject({ cwd: root, env, project: '.' })
  }

  get pid(): number {
    return this.#server?.child.pid ?? NaN
  }

  /** Where to send a request, and with what. It throws while no server runs. */
  get address(): { url: string; headers: Record<string, string> } {
    if (!this.#server) throw new Error('The server is not running')
    return { url: this.#server.url, headers: { authorization: `Bearer ${this.#server.secret}` } }
  }

  get database(): string {
    return join(this.project.instance, 'data.db')
  }

  /** Resolves once the server is ready. */
  async start(nodeOptions: string[] = []): Promise<this> {
    const { root: cwd, env, instance } = this.project
    const args = [...nodeOptions, MAIN, 'start', '--port', '0']
    const child = spawn(process.execPath, args, { cwd, env, stdio: ['ignore', 'pipe', 'pipe'] })
    let log = ''
    createInterface(child.stderr).on('line', (line) => {
      log = `${log}${line}\n`.slice(-4000)
      if (/"level":"(error|fatal)"/.test(line)) this.troubles.push(line)
    })
    child.on('close', (code, signal) => {
      if (this.#server?.child !== child) return
      this.#server = undefined
      this.troubles.push(`The server ended by itself, with ${code ?? signal}:\n${log}`)
    })
    const first = await Promise.race([once(child.stdout, 'data'), once(child, 'close')])
    if (child.exitCode !== null) throw new Error(`The server did not start:\n${log}`)
    const [url = ''] = String(first[0]).split('\n')
    this.#server = { child, url, secret: readFileSync(join(instance, 'secret'), 'utf8') }
    return this
  }

  async stop(signal: NodeJS.Signals = 'SIGTERM'): Promise<void> {
    const child = this.#server?.child
    this.#server = undefined
    if (child?.kill(signal)) await once(child, 'exit')
  }

  async remove(): Promise<void> {
    await this.stop()
    rmSync(this.#folder, { recursive: true, force: true })
  }

  get<T>(path: string): Promise<T> {
    return this.#request('GET', path)
  }

  post<T>(path: string, body?: unknown): Promise<T> {
    return this.#request('POST', path, body)
  }

  /** Every item of a list, page by page. */
  async all<Item>(path: string): Promise<Item[]> {
    const first = `${path}${path.includes('?') ? '&' : '?'}limit=1000`
    let page = await this.get<Page<Item>>(first)
    const { items } = page
    while (page.nextCursor !== null) {
      page = await this.get<Page<Item>>(`${first}&cursor=${page.nextCursor}`)
      items.push(...page.items)
    }
    return items
  }

  async #request<T>(method: string, path: string, body?: unknown): Promise<T> {
    const { url, headers } = this.address
    const reply = await exchange(url + path, { method, headers }, body)
    if (reply.status >= 300) throw new Error(`${method} ${path}: ${JSON.stringify(reply.body)}`)
    return reply.body as T
  }
}

/** A figure from Linux's account of a process, in MiB: `VmRSS` now, or `VmHWM` at its peak. */
export function memoryOf(pid: number, figure: 'VmRSS' | 'VmHWM'): number {
  const status = readFileSync(`/proc/${pid}/status`, 'utf8')
  return Number(new RegExp(`${figure}:\\s+(\\d+)`).exec(status)?.[1]) / 1024
}

/** The processor time that a process has used, in milliseconds. */
export function cpuOf(pid: number): number {
  const fields = readFileSync(`/proc/${pid}/stat`, 'utf8')
    .replace(/^.*\) /, '')
    .split(' ')
  return (Number(fields[11]) + Number(fields[12])) * 10
}
