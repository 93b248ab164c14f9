// Runs one hook: a shell command in a process group of its own, with its input on stdin.
import { spawn } from 'node:child_process'
import type { Readable } from 'node:stream'

export type Ending =
  /** `cut` says that stdout was longer than what is kept. */
  | { kind: 'exited'; code: number; stdout: string; stderr: string; cut: boolean }
  | { kind: 'failed'; reason: string }

export interface Invocation {
  command: string
  timeoutSeconds: number
  cwd: string
  env: Record<string, string>
  input: string
}

const MOST_STDERR = 64 * 1024
/** Beyond the size of the input, which a hook may send back rewritten. */
const MOST_STDOUT = 1024 * 1024
/** How long the pipes may stay open after the hook has exited, held by something that it started. */
const LINGER_MS = 100
const LONGEST_TIMER_MS = 2 ** 31 - 1

/** Rejects only when `signal` fires. */
export async function runHook(invocation: Invocation, signal: AbortSignal): Promise<Ending> {
  signal.throwIfAborted()
  const { command, timeoutSeconds, cwd, env, input } = invocation
  const child = spawn('bash', ['--norc', '-c', command], { cwd, env, detached: true })
  const stdout = collect(child.stdout, MOST_STDOUT + 2 * Buffer.byteLength(input))
  const stderr = collect(child.stderr, MOST_STDERR)
  // A hook need not read its input.
  child.stdin.on('error', () => {}).end(input)

  let timer: NodeJS.Timeout | undefined
  let abort = (): void => {}
  const ending = await new Promise<Ending>((resolve) => {
    const stop = (reason: string): void => {
      endGroup(child.pid)
      resolve({ kind: 'failed', reason })
    }
    const finish = (code: number): void =>
      resolve({
        kind: 'exited',
        code,
        stdout: stdout.text(),
        stderr: stderr.text(),
        cut: stdout.cut(),
      })

    abort = () => stop('was aborted')
    signal.addEventListener('abort', abort)
    timer = setTimeout(
      stop,
      Math.min(timeoutSeconds * 1000, LONGEST_TIMER_MS),
      `timed out after ${timeoutSeconds} s`,
    )
    child.on('error', (error) => stop(`could not start: ${error.message}`))
    child.on('exit', (code, killedBy) => {
      clearTimeout(timer)
      if (code === null) return stop(`was ended by ${killedBy}`)
      child.on('close', () => finish(code))
      // Timers run before pipes are polled, so a busy process needs one more turn to read them.
      timer = setTimeout(() => setImmediate(finish, code), LINGER_MS)
    })
  })

  clearTimeout(timer)
  signal.removeEventListener('abort', abort)
  for (const pipe of [child.stdin, child.stdout, child.stderr]) pipe.destroy()
  signal.throwIfAborted()
  return ending
}

/** Keeps the start of a stream and drains the rest, so that the hook never blocks on a full pipe. */
function collect(stream: Readable, limit: number): { text(): string; cut(): boolean } {
  const chunks: Buffer[] = []
  let size = 0
  stream.on('data', (chunk: Buffer) => {
    if (size < limit) chunks.push(chunk.subarray(0, limit - size))
    size += chunk.length
  })
  return { text: () => Buffer.concat(chunks).toString(), cut: () => size > limit }
}

function endGroup(pid: number | undefined): void {
  try {
    if (pid !== undefined) process.kill(-pid, 'SIGKILL')
  } catch {
    // The group has already ended.
  }
}
