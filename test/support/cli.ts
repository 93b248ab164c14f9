// The built CLI, in real processes.
import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { onTestFinished } from 'vitest'
import { packageRoot } from '../../src/definitions/brand.ts'
import { apiOver, sendTo } from './api.ts'
import type { Sandbox } from './project.ts'

export const MAIN = join(packageRoot, 'dist/bin/main.js')

type Place = Pick<Sandbox, 'root' | 'env'>

interface Options {
  /** Standard input. */
  input?: string
  /** A command to run it under. */
  via?: string[]
}

/** Killed after the test, if it is still running. */
export function launch(
  { root, env }: Place,
  args: string[],
  { input = '', via = [] }: Options = {},
) {
  const [command, ...words] = [...via, process.execPath, MAIN, ...args]
  const child = spawn(command, words, { cwd: root, env })
  const output = { stdout: '', stderr: '' }
  child.stdout.setEncoding('utf8').on('data', (text) => (output.stdout += text))
  child.stderr.setEncoding('utf8').on('data', (text) => (output.stderr += text))
  child.stdin.on('error', () => {}).end(input)
  const ended = once(child, 'close').then(([code]) => ({ code: code as number | null, ...output }))
  const kill = (signal: NodeJS.Signals = 'SIGKILL') => (child.kill(signal), ended)
  onTestFinished(async () => {
    await kill()
  })

  /** Resolves with the match, once the stream has printed it. */
  async function prints(stream: 'stdout' | 'stderr', pattern: RegExp) {
    for (let over = false; ;) {
      const match = pattern.exec(output[stream])
      if (match) return match
      if (over) throw new Error(`It ended without printing ${pattern}: ${JSON.stringify(output)}`)
      over = await Promise.race([
        once(child[stream], 'data').then(() => false),
        ended.then(() => true),
      ])
    }
  }
  return { child, output, ended, kill, prints }
}

/** Runs a command to its end. */
export function cli(place: Place, ...args: string[]) {
  return launch(place, args).ended
}

/** `start`, once it is ready, with a client of its API. */
export async function serve(
  sandbox: Place & Pick<Sandbox, 'project'>,
  args: string[] = [],
  options?: Options,
) {
  const server = launch(sandbox, ['start', ...args], options)
  const [, url] = await server.prints('stdout', /^(http:\S+)\n/)
  const { secretFile } = JSON.parse(
    readFileSync(join(sandbox.project.instance, 'server.json'), 'utf8'),
  )
  const secret = readFileSync(secretFile, 'utf8')
  return { ...server, url, secret, ...apiOver((...request) => sendTo(url, secret, ...request)) }
}
