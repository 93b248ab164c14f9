// A child process that speaks in lines: an MCP server, or a hosted agent's provider. It is on record
// before it starts, so that the next start can end it if this process is killed.
import { spawn } from 'node:child_process'
import { messageOf } from '../../definitions/error.ts'
import { identify } from '../bash/processes.ts'
import { linesOf } from './lines.ts'
import { record } from './records.ts'

const STDERR_CHARS = 1000
/** How long the pipes may outlive the keeper, held by a process that left its group. */
const DRAIN_MS = 200

/**
 * The session's leader. It starts the program only once told that it is on record, and ends the
 * group when the program exits. So while the program runs there is a leader to know it by, and a
 * program that exits leaves no helpers behind, even if this process is no longer there to see it.
 */
const KEEPER = `read -r _ || exit
(exec "$@")
code=$?
trap '' PIPE
echo "[exit code $code]" >&2
kill -s KILL 0`

export interface Executable {
  command: string
  args: string[]
  env: Record<string, string>
  cwd: string
}

export interface Child {
  send(line: string): void
  /** The end of what it wrote to stderr, which is where it says why it stopped. */
  lastWords(): string
  /** Adds to its last words. */
  note(text: string): void
  /** Ends it, with all that it started. */
  end(): Promise<void>
}

/** After `onExit` or `onFault` it can say no more. Either may be called again. */
export interface Listener {
  onLine(line: string): void
  onExit(): void
  onFault(why: string): void
}

export function startChild(
  { command, args, env, cwd }: Executable,
  records: string,
  listener: Listener,
): Child {
  const options = { env, cwd, detached: true }
  const child = spawn('/bin/sh', ['-c', KEEPER, 'sh', command, ...args], options)
  child.on('error', (error) => listener.onFault(`could not be started: ${error.message}`))
  const leader = child.pid === undefined ? undefined : identify(child.pid)
  if (!leader) throw new Error('no process could be started')

  const lines = linesOf()
  child.stdout.on('data', (bytes: Buffer) => {
    try {
      for (const line of lines(bytes)) listener.onLine(line)
    } catch (error) {
      child.stdout.destroy()
      listener.onFault(messageOf(error))
    }
  })
  let stderr = ''
  const note = (text: string) => {
    stderr += text
    // Cut between words: half of a secret would no longer be recognised as one.
    if (stderr.length > STDERR_CHARS) stderr = stderr.slice(-STDERR_CHARS).replace(/^\S*/, '')
  }
  child.stderr.setEncoding('utf8').on('data', note)
  const exited = () => listener.onExit()
  child.on('close', exited).on('exit', () => setTimeout(exited, DRAIN_MS).unref())
  // A write to a program that has gone shows as its exit.
  child.stdin.on('error', () => undefined)

  const endFamily = record(records, leader)
  child.stdin.write('\n')
  return {
    send: (text) => void child.stdin.write(`${text}\n`),
    lastWords: () => stderr.trim(),
    note,
    async end() {
      // The family is listed first: a program that leaves at the end of its input orphans the rest.
      const ended = endFamily()
      child.stdin.destroy()
      await ended.finally(() => {
        child.stdout.destroy()
        child.stderr.destroy()
      })
    },
  }
}
