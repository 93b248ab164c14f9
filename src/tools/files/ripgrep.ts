// Runs ripgrep over a folder or a file, on the same terms for glob and grep.
import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { existsSync } from 'node:fs'
import { realpath } from 'node:fs/promises'
import { basename, dirname, join } from 'node:path'
import { rgPath } from '@vscode/ripgrep'
import type { Call } from '../tool.ts'
import { inspect, notFound, notRegular, resolvePath } from './paths.ts'

const TIME_LIMIT_SECONDS = 60

export const OUT_OF_TIME = `[Stopped after ${TIME_LIMIT_SECONDS} s. Search a smaller folder.]`

const ALWAYS = [
  '--no-config',
  '--no-ignore-global',
  '--hidden',
  '--glob=!.git',
  // These would name files that the run may not see. A bad pattern is still reported.
  '--no-messages',
  '--no-ignore-messages',
]

/** Where a search looks. Its methods take paths relative to `folder`. */
export interface Scope {
  folder: string
  /** Set when one file in the folder is searched. */
  file: string | undefined
  realFolder: string
  visible(path: string): boolean
  /** The path as the model can pass it to another tool. */
  display(path: string): string
}

export async function scopeOf(given: string | undefined, call: Call): Promise<Scope> {
  const root = resolvePath(given ?? '.', call.workspace)
  const stats = await inspect(root, call)
  if (!stats) throw notFound(root)
  if (!stats.isFile() && !stats.isDirectory()) throw notRegular(root)
  const folder = stats.isFile() ? dirname(root) : root
  const realFolder = await realpath(folder)
  const prefix = join(folder, '/')
  const workspace = join(call.workspace, '/')
  const shownPrefix = prefix.startsWith(workspace) ? prefix.slice(workspace.length) : prefix
  return {
    folder,
    file: stats.isFile() ? basename(root) : undefined,
    realFolder,
    visible: (path) =>
      call.files.visible(prefix + path) &&
      (realFolder === folder || call.files.visible(join(realFolder, path))),
    display: (path) => shownPrefix + path,
  }
}

/**
 * Hands each line of output to `take`, until that returns false. Every line starts with a path
 * relative to the scope's folder.
 */
export async function ripgrep(
  { args, lineEnd }: { args: string[]; lineEnd: '\n' | '\0' },
  scope: Scope,
  call: Call,
  take: (line: string) => boolean,
): Promise<'finished' | 'stopped' | 'out-of-time'> {
  call.signal.throwIfAborted()
  // Inside a repository this flag would also apply .gitignore files from above its root.
  const anywhere = inRepository(scope.realFolder) ? [] : ['--no-require-git']
  const child = spawn(rgPath, [...ALWAYS, ...anywhere, ...args, '--', `./${scope.file ?? ''}`], {
    cwd: scope.folder,
    env: call.env,
    stdio: ['ignore', 'pipe', 'pipe'],
    signal: call.signal,
  })
  let cutShort: 'stopped' | 'out-of-time' | undefined
  const stop = (why: typeof cutShort) => {
    cutShort ??= why
    child.kill()
  }
  const timer = setTimeout(stop, TIME_LIMIT_SECONDS * 1000, 'out-of-time')

  let complaint = ''
  child.stderr.setEncoding('utf8').on('data', (text: string) => (complaint += text))
  let unfinished = ''
  child.stdout.setEncoding('utf8').on('data', (text: string) => {
    if (cutShort) return
    const lines = (unfinished + text).split(lineEnd)
    unfinished = lines.pop() ?? ''
    try {
      if (!lines.every((line) => take(line.slice('./'.length)))) stop('stopped')
    } catch (error) {
      // Thrown from a listener, it would end the server instead of the call.
      stop('stopped')
      child.emit('error', error)
    }
  })

  await once(child, 'close').finally(() => clearTimeout(timer))
  if (cutShort) return cutShort
  if (child.signalCode) throw new Error(`The search was ended by ${child.signalCode}. Try again.`)
  if (child.exitCode === 2 && complaint) {
    throw new Error(
      `${complaint.trim()}\nFix the pattern. Write a literal ( [ { . * with a \\ before it.`,
    )
  }
  return 'finished'
}

function inRepository(folder: string): boolean {
  if (existsSync(join(folder, '.git'))) return true
  return dirname(folder) !== folder && inRepository(dirname(folder))
}
