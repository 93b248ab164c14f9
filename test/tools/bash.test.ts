import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { existsSync, readdirSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { describe, expect, test, vi, type TestContext } from 'vitest'
import { bash } from '../../src/tools/bash/bash.ts'
import { identify, listFromProc, listFromPs } from '../../src/tools/bash/processes.ts'
import { Spool, type Runner } from '../../src/tools/bash/spool.ts'
import type { Call } from '../../src/tools/tool.ts'
import { sandbox } from './sandbox.ts'

const BUILT = new URL('../../dist/tools/bash/bash.js', import.meta.url).href
/** Holds a command until the test writes the file `go`, or its folder is removed. */
const AWAIT_GO = 'until [ -e go ] || [ ! -d "$PWD" ]; do sleep 0.02; done'

const until = (check: () => boolean) => vi.waitUntil(check, { timeout: 20_000, interval: 10 })

function shell({ onTestFinished }: TestContext) {
  const box = sandbox({}, onTestFinished)
  const appears = (name: string) => until(() => existsSync(box.path(name)))

  /** Starts a command from a server of its own, and kills that once the file `ready` is there. */
  async function orphan(args: object): Promise<Call> {
    const call = box.call()
    const script = `import { bash } from '${BUILT}'
      const [args, call] = JSON.parse(process.argv[1])
      await bash.run(args, { ...call, signal: new AbortController().signal })`
    const flags = ['--input-type=module', '-e', script, JSON.stringify([args, call])]
    const server = spawn(process.execPath, flags, { stdio: 'ignore' })
    await appears('ready')
    server.kill('SIGKILL')
    await once(server, 'exit')
    return call
  }
  return { ...box, appears, orphan }
}

const runnerOf = async (call: Call) => (await new Spool(call.spool).readClaim()) as Runner

describe.concurrent('bash', () => {
  test('cancel ends grandchildren, also those that ignore TERM or leave the group', async (context) => {
    const box = shell(context)
    const call = await box.orphan({
      command: `echo so far
        (trap '' TERM; sleep 60 & echo $! >> pids; touch deaf; wait) &
        set -m; (sleep 60 & echo $! >> pids); set +m
        until [ -e deaf ]; do sleep 0.02; done; touch ready; wait`,
    })
    const pids = box.read('pids').trim().split('\n').map(Number)
    expect(pids.filter((pid) => identify(pid))).toHaveLength(2)
    expect(await bash.cancel?.(call)).toBe('so far\n')
    expect(pids.filter((pid) => identify(pid))).toEqual([])
  })

  test('a time-out holds while the server is dead', async (context) => {
    const box = shell(context)
    const args = { command: 'echo begun; touch ready; sleep 60', timeoutSeconds: 1 }
    const call = await box.orphan(args)
    await until(() => existsSync(join(call.spool, 'exit')))
    expect(await box.text(bash, args, call)).toMatch(/^begun\nTimed out after 1 s/)
  })

  test('a new process collects the output and exit code of one execution', async (context) => {
    const box = shell(context)
    const args = { command: `echo ran >> log; touch ready; ${AWAIT_GO}; echo done; exit 7` }
    const call = await box.orphan(args)
    const collected = box.run(bash, args, call)
    box.write('go', '')
    expect(await collected).toMatchObject({ text: 'done\nExit code: 7', failed: true })
    expect(await box.text(bash, args, call)).toBe('done\nExit code: 7')
    expect(box.read('log')).toBe('ran\n')
  })

  test.for([
    ['echo 1; echo 2 >&2; echo 3 > /dev/stdout; echo 4 > /dev/stderr', '1\n2\n3\n4\n'],
    ['cat; echo "$# $0 ${PWD##*/}"', '0 bash work space\n'],
    ['true', '[No output.]'],
    ['printf x; kill -9 0', 'x\nEnded by signal SIGKILL'],
    [`x=${'y'.repeat(300_000)}; echo \${#x}`, '300000\n'],
  ])('runs a command: %#', async ([command, text], context) => {
    expect(await shell(context).text(bash, { command })).toBe(text)
  })

  test("the environment is the call's, and stays off the disk", async (context) => {
    const box = shell(context)
    const call = box.call()
    Object.assign(call.env, { TOKEN: 'of-nine-c', NODE_OPTIONS: '--no-such-option' })
    const command = 'echo ${#TOKEN} $NODE_OPTIONS ${VITEST-unset}'
    expect(await box.text(bash, { command }, call)).toBe('9 --no-such-option unset\n')
    const stored = readdirSync(call.spool).map((name) => readFileSync(join(call.spool, name)))
    expect(stored.join()).not.toContain('of-nine-c')
  })

  test('a background process does not hang the call, and can go on printing', async (context) => {
    const box = shell(context)
    const command = `(${AWAIT_GO}; seq 100000 && touch survived) & echo started`
    expect(await box.text(bash, { command })).toBe('started\n')
    box.write('go', '')
    await box.appears('survived')
  })

  test('endless output is stopped at the cap', async (context) => {
    const text = await shell(context).text(bash, { command: 'yes' })
    expect(text.slice(64_000_000)).toMatch(/^Stopped at 64 MB/)
  })

  test('of wrappers that race for one spool, one runs the command', async (context) => {
    const box = shell(context)
    const call = box.call()
    const args = { command: 'echo ran >> log; cat log' }
    const texts = await Promise.all([1, 2, 3].map(() => box.text(bash, args, call)))
    expect([...texts, box.read('log')]).toEqual(Array(4).fill('ran\n'))
  })

  test('the signal ends the watching, not the command', async (context) => {
    const box = shell(context)
    const call = box.call()
    const controller = new AbortController()
    const args = { command: `touch ready; ${AWAIT_GO}; echo done` }
    const watching = box.run(bash, args, { ...call, signal: controller.signal })
    await box.appears('ready')
    controller.abort()
    await expect(watching).rejects.toThrow('aborted')
    box.write('go', '')
    expect(await box.text(bash, args, call)).toBe('done\n')
  })

  test('a cancel keeps a starting wrapper from running the command', async (context) => {
    const box = shell(context)
    const call = box.call()
    const wrapper = spawn(process.execPath, [new URL('wrapper.js', BUILT).pathname, call.spool])
    expect(await bash.cancel?.(call)).toBeUndefined()
    const args = { command: 'touch ran', timeoutSeconds: 60 }
    wrapper.stdin.end(JSON.stringify({ ...args, workspace: call.workspace, env: call.env }))
    expect(await once(wrapper, 'exit')).toEqual([0, null])
    expect(await box.text(bash, args, call)).toBe('Cancelled before it started.')
    expect(readdirSync(box.workspace)).toEqual([])
  })

  test('a command that lost its wrapper is ended and reported, not run again', async (context) => {
    const box = shell(context)
    const call = box.call()
    const args = { command: 'echo ran >> log; echo begun; sleep 60' }
    const first = box.run(bash, args, call)
    const { output } = new Spool(call.spool)
    await until(() => existsSync(output) && readFileSync(output).length > 0)
    const runner = await runnerOf(call)
    process.kill(runner.wrapper.pid, 'SIGKILL')
    const text = expect.stringMatching(/^begun\nThe command died with the machine/) as string
    expect(await first).toEqual({ text, failed: true, unknown: false })
    expect(await box.run(bash, args, call)).toEqual(await first)
    expect([box.read('log'), identify(runner.shell.pid)]).toEqual(['ran\n', undefined])
  })

  test.for([{ start: 'earlier' }, { boot: 'another' }])(
    'a recycled pid is neither awaited nor signalled: %o',
    async (difference, context) => {
      const box = shell(context)
      const stranger = spawn('sleep', ['60'], { detached: true, stdio: 'ignore' })
      context.onTestFinished(() => void stranger.kill())
      const identity = identify(stranger.pid ?? 0)
      const stale = { ...identity, ...difference } as Runner['shell']
      const call = box.call()
      const spool = new Spool(call.spool)
      await spool.create()
      await spool.claim({ wrapper: stale, shell: stale })
      expect(await box.text(bash, { command: 'true' }, call)).toContain('died with the machine')
      await bash.cancel?.(call)
      expect(identify(stale.pid)?.start).toBe(identity?.start)
    },
  )

  test('says why a command cannot start', async (context) => {
    const box = shell(context)
    const run = (command: string, call = {}) => box.run(bash, { command }, call)
    await expect(run('true', { workspace: box.path('gone') })).rejects.toThrow('is gone')
    await expect(run('true', { env: { PATH: box.root } })).rejects.toThrow(/nothing ran.*ENOENT/)
    await expect(run('a\0b')).rejects.toThrow('NUL')
  })

  test.runIf(existsSync('/proc/self/stat') && existsSync('/bin/ps'))('ps agrees with /proc', () => {
    const [row] = listFromProc(process.pid)
    const expected = { pid: process.pid, parent: process.ppid, group: row?.group }
    expect(listFromPs(process.pid)).toMatchObject([expected])
    expect(listFromPs()).toContainEqual(listFromPs(process.pid)[0])
  })
})
