// A program of its own: runs one command on behalf of a server that may die at any moment.
// Its argument is the spool folder, and its standard input the job. See spool.ts for the files.
import { execFileSync, spawn } from 'node:child_process'
import { once } from 'node:events'
import * as fs from 'node:fs'
import { Socket } from 'node:net'
import { join } from 'node:path'
import type { Writable } from 'node:stream'
import { json } from 'node:stream/consumers'
import { setImmediate as nextTurn, setTimeout as delay } from 'node:timers/promises'
import { endFamily, identify, type Identity } from './processes.ts'
import { Spool, type Job } from './spool.ts'

/** Under the 64 MiB of a stored result, with room for the line that says how the command ended. */
const MAX_OUTPUT_BYTES = 64_000_000
/** How long output is awaited after the shell's end, if something still holds the pipe. */
const LINGER_MS = 100

/**
 * The shell first waits for a line on descriptor 3. So the claim can name it before the command
 * starts, and if this process loses the claim or dies, the shell ends having run nothing.
 */
const GATE = 'read -r _ <&3 || exit; exec 3<&-; __command=$(<"$1"); shift; eval "$__command"'

async function main(spool: Spool, job: Job): Promise<void> {
  await spool.create()
  const pipe = openPipe(join(spool.folder, `pipe.${process.pid}`))
  const child = spawn('bash', ['-c', GATE, 'bash', spool.command], {
    cwd: job.workspace,
    env: job.env,
    detached: true,
    stdio: ['ignore', pipe.writer, pipe.writer, 'pipe'],
  })
  await once(child, 'spawn')
  const exited = once(child, 'exit')
  fs.closeSync(pipe.writer)

  const shell = identityOf(child.pid)
  if (!(await spool.claim({ wrapper: identityOf(process.pid), shell }))) return

  let stopping: { why: string; done: Promise<void> } | undefined
  const stop = (why: string) => {
    stopping ??= { why, done: endFamily(shell) }
  }
  const timer = setTimeout(
    stop,
    job.timeoutSeconds * 1000,
    `Timed out after ${job.timeoutSeconds} s. If it needs longer, raise timeoutSeconds.`,
  )
  process.on('SIGTERM', () => stop('Stopped from outside by SIGTERM.'))
  const source = new Socket({ fd: pipe.reader, writable: false })
  const finishRecording = record(source, spool.output, stop)

  fs.writeFileSync(spool.command, job.command, { mode: 0o600 })
  const gate = child.stdio[3] as Writable
  // A cancel may have ended the shell already, which its exit will tell.
  gate.on('error', () => undefined).end('\n')

  await exited
  clearTimeout(timer)
  await stopping?.done
  await finishRecording()
  await spool.publish({ code: child.exitCode, signal: child.signalCode, stopped: stopping?.why })
  if (!source.destroyed) discardRest(pipe.reader)
}

function identityOf(pid: number | undefined): Identity {
  const identity = pid === undefined ? undefined : identify(pid)
  if (!identity) throw new Error('bash ended as it started')
  return identity
}

/**
 * One pipe for stdout and stderr keeps their order. It has to be a real one: `> /dev/stderr` fails
 * on the socket that Node calls a pipe, and would truncate a file.
 */
function openPipe(path: string): { reader: number; writer: number } {
  fs.rmSync(path, { force: true })
  execFileSync('mkfifo', ['-m', '600', path])
  const reader = fs.openSync(path, fs.constants.O_RDONLY | fs.constants.O_NONBLOCK)
  const writer = fs.openSync(path, 'w')
  fs.rmSync(path)
  return { reader, writer }
}

/** Copies the pipe to a file, up to the cap. Returns the function that completes the file. */
function record(source: Socket, path: string, stop: (why: string) => void) {
  const file = fs.openSync(path, 'w', 0o600)
  const drained = once(source, 'close')
  let room = MAX_OUTPUT_BYTES
  const copy = (chunk: Buffer) => {
    try {
      if (room > 0) fs.writeFileSync(file, chunk.subarray(0, room))
    } catch (error) {
      stop(`Stopped because its output could not be stored: ${(error as Error).message}`)
    }
    room -= chunk.length
    if (room < 0) stop('Stopped at 64 MB of output. Send the output to a file, or filter it.')
  }
  source.on('data', copy)

  return async () => {
    // The extra turn reads what is in the pipe, even if this process was held up past the delay.
    await Promise.race([drained, delay(LINGER_MS).then(() => nextTurn())])
    source.off('data', copy)
    fs.fsyncSync(file)
  }
}

/** A background process would die of SIGPIPE with no reader. `cat` ends when the last one does. */
function discardRest(reader: number): void {
  spawn('cat', { cwd: '/', detached: true, stdio: [reader, 'ignore', 'ignore'] })
}

try {
  // A job that was cut off by the server's death does not parse, so it never runs.
  await main(new Spool(process.argv[2] ?? ''), (await json(process.stdin)) as Job)
  process.exit(0)
} catch (error) {
  console.error((error as Error).message)
  process.exit(1)
}
