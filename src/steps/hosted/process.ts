// A provider as a child process that speaks in lines. It is on record before it starts, so that the
// next start can end it if this process is killed.
import { spawn } from 'node:child_process'
import { identify } from '../../tools/bash/processes.ts'
import { KEEPER, record } from '../../tools/mcp/records.ts'
import type { Command } from './program.ts'

const LONGEST_LINE = 64 * 2 ** 20
const STDERR_CHARS = 1000
/** How long the pipes may outlive the keeper, held by a process that left its group. */
const DRAIN_MS = 200

export interface Child {
  send(line: string): void
  /** Ends it, with all that it started. */
  end(): Promise<void>
}

export interface Listener {
  onLine(line: string): void
  /** It can say no more. This may be called again. */
  onFault(why: string): void
}

export function startChild(
  { command, args, env, cwd }: Command,
  records: string,
  listener: Listener,
): Child {
  const options = { env, cwd, detached: true }
  const child = spawn('/bin/sh', ['-c', KEEPER, 'sh', command, ...args], options)
  child.on('error', (error) => listener.onFault(`could not be started: ${error.message}`))
  const leader = child.pid === undefined ? undefined : identify(child.pid)
  if (!leader) throw new Error('no process could be started')

  let line = ''
  child.stdout.setEncoding('utf8').on('data', (text: string) => {
    const pieces = text.split('\n')
    const rest = pieces.pop() ?? ''
    for (const piece of pieces) {
      listener.onLine(line + piece)
      line = ''
    }
    line += rest
    if (line.length <= LONGEST_LINE) return
    child.stdout.destroy()
    listener.onFault('sent a message of more than 64 MB')
  })
  let stderr = ''
  child.stderr.setEncoding('utf8').on('data', (text: string) => {
    stderr += text
    // Cut between words: half of a secret would no longer be recognised as one.
    if (stderr.length > STDERR_CHARS) stderr = stderr.slice(-STDERR_CHARS).replace(/^\S*/, '')
  })
  const exited = () => listener.onFault(`exited: ${stderr.trim()}`)
  child.on('close', exited).on('exit', () => setTimeout(exited, DRAIN_MS).unref())
  // A write to a program that has gone shows as its exit.
  child.stdin.on('error', () => undefined)

  const endFamily = record(records, leader)
  child.stdin.write('\n')
  return {
    send: (text) => void child.stdin.write(`${text}\n`),
    async end() {
      // The family is listed first: a program that leaves at the end of its input orphans the rest.
      const ended = endFamily()
      child.stdin.destroy()
      await ended
      child.stdout.destroy()
      child.stderr.destroy()
    },
  }
}
