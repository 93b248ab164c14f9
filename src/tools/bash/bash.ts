// The server's side of a command. A detached wrapper runs it, so this only starts and watches,
// and any process that is given the same spool can take over.
import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { existsSync } from 'node:fs'
import { join } from 'node:path'
import { setTimeout as delay } from 'node:timers/promises'
import { Type } from 'typebox'
import { packageRoot } from '../../definitions/brand.ts'
import { defineTool, takes, type Call, type Output } from '../tool.ts'
import { endFamily, isAlive } from './processes.ts'
import { Spool, type Claim, type Exit, type Job, type Runner } from './spool.ts'

const WRAPPER = join(packageRoot, 'dist/tools/bash/wrapper.js')
const DEFAULT_TIMEOUT_SECONDS = 1800
const MAX_TIMEOUT_SECONDS = 24 * 60 * 60
/** Only for a wrapper that another process started: the end of our own is an event. */
const POLL_MS = 50
/** How long a cancel waits for the wrapper to store the last of the output. */
const FLUSH_MS = 2000

export const bash = defineTool({
  name: 'bash',
  description:
    'Run a command in a new bash shell in the workspace, with no input. Gives stdout and stderr. To leave a server running: cmd > log 2>&1 &',
  parameters: takes({
    command: Type.String({ minLength: 1 }),
    timeoutSeconds: Type.Optional(
      Type.Integer({
        minimum: 1,
        maximum: MAX_TIMEOUT_SECONDS,
        description: `Default: ${DEFAULT_TIMEOUT_SECONDS}`,
      }),
    ),
  }),
  replay: 'reattach',
  access: ({ command }) => ({ kind: 'shell', command }),

  async run({ command, timeoutSeconds = DEFAULT_TIMEOUT_SECONDS }, call) {
    // bash would drop it, and so run another command than the one that the rules judged.
    if (command.includes('\0')) throw new Error("The command holds a NUL. Write it as $'\\0'.")
    const spool = new Spool(call.spool)
    const job = { command, timeoutSeconds, workspace: call.workspace, env: call.env }
    const claim = (await spool.readClaim()) ?? (await start(spool, job, call))
    if (claim === 'cancelled') return { text: 'Cancelled before it started.', failed: true }

    const exit = await awaitExit(spool, claim, call.signal)
    // With its wrapper gone, nothing would hold a surviving command to its time-out.
    if (!exit) await endFamily(claim.shell)
    return report(await spool.readOutput(), exit)
  },

  async cancel(call) {
    const spool = new Spool(call.spool)
    await spool.create()
    // Looking first spares a write, which a full disk would refuse.
    if (!(await spool.readClaim())) await spool.claim('cancelled')
    const claim = await spool.readClaim()
    if (claim === undefined || claim === 'cancelled') return undefined
    await endFamily(claim.shell)
    await awaitExit(spool, claim, AbortSignal.timeout(FLUSH_MS)).catch(() => undefined)
    return spool.readOutput()
  },
})

/** Runs a wrapper to its end, and returns the claim: its own, or that of whoever came first. */
async function start(spool: Spool, job: Job, { signal }: Call): Promise<Claim> {
  signal.throwIfAborted()
  if (!existsSync(job.workspace)) {
    throw new Error(`The workspace ${job.workspace} is gone. Writing a file in it brings it back.`)
  }
  const wrapper = spawn(process.execPath, [WRAPPER, spool.folder], {
    cwd: '/',
    // These are meant for the command, which gets them with the job. Here they only cost time.
    env: { ...job.env, NODE_OPTIONS: undefined, NODE_EXTRA_CA_CERTS: undefined },
    detached: true,
    stdio: ['pipe', 'ignore', 'pipe'],
  })
  await once(wrapper, 'spawn')
  let complaint = ''
  wrapper.stderr.setEncoding('utf8').on('data', (text: string) => (complaint += text))
  // A wrapper that dies before it has read the job shows below, as a missing claim.
  wrapper.stdin.on('error', () => undefined).end(JSON.stringify(job))
  try {
    await once(wrapper, 'close', { signal })
  } finally {
    wrapper.stderr.destroy()
    wrapper.unref()
  }
  const claim = await spool.readClaim()
  if (!claim)
    throw new Error(`The command could not be started, so nothing ran. ${complaint}`.trim())
  return claim
}

/** Gives `undefined` if the wrapper is gone and left no word. */
async function awaitExit(
  spool: Spool,
  { wrapper }: Runner,
  signal: AbortSignal,
): Promise<Exit | undefined> {
  while (isAlive(wrapper)) await delay(POLL_MS, undefined, { signal })
  return spool.readExit()
}

function report(output: string, exit: Exit | undefined): Output {
  const trouble = troubleWith(exit)
  if (trouble === undefined) return { text: output || '[No output.]' }
  const gap = output === '' || output.endsWith('\n') ? '' : '\n'
  return { text: output + gap + trouble, failed: true, unknown: false }
}

function troubleWith(exit: Exit | undefined): string | undefined {
  if (!exit) {
    return 'The command died with the machine, or its supervisor was killed. Anything above is what it had printed. Its work may be partly done: check before you run it again.'
  }
  if (exit.stopped) return exit.stopped
  if (exit.signal) return `Ended by signal ${exit.signal}`
  return exit.code === 0 ? undefined : `Exit code: ${exit.code}`
}
