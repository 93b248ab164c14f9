// A real Temporal for tests: its development server, on loopback, with its state in a temporary folder.
import { spawn, type ChildProcess } from 'node:child_process'
import { once } from 'node:events'
import { mkdtempSync, rmSync } from 'node:fs'
import { createServer, type AddressInfo } from 'node:net'
import { tmpdir } from 'node:os'
import { join } from 'node:path'

const MISSING =
  'These tests need the `temporal` command on PATH. It is in the package temporalio-cli of conda-forge.'

/** Only one that is `durable` remembers anything when it is started again. */
export async function startTemporal({ durable = false } = {}) {
  const folder = mkdtempSync(join(tmpdir(), 'temporal-'))
  const remove = () => rmSync(folder, { recursive: true, force: true })
  const probe = createServer().listen(0, '127.0.0.1')
  await once(probe, 'listening')
  const { port } = probe.address() as AddressInfo
  await once(probe.close(), 'close')
  let server: ChildProcess | undefined

  function start() {
    const flags = ['--ip=127.0.0.1', `--port=${port}`, '--headless', '--log-level=never']
    flags.push('--dynamic-config-value=frontend.enableServerVersionCheck=false')
    // Temporal orders by priority within a partition, and only roughly across several.
    for (const use of ['Read', 'Write'])
      flags.push(`--dynamic-config-value=matching.numTaskqueue${use}Partitions=1`)
    if (durable) flags.push(`--db-filename=${join(folder, 'temporal.db')}`)
    const env = { PATH: process.env.PATH, HOME: folder, TEMPORAL_VERSION_CHECK_DISABLED: '1' }
    const child = spawn('temporal', ['server', 'start-dev', ...flags], { env })
    server = child
    return new Promise<void>((resolve, reject) => {
      let log = ''
      child.stdout.on('data', (text) => (log += text).includes(`:${port}`) && resolve())
      child.stderr.on('data', (text) => (log += text))
      child.on('error', (cause) => reject(new Error(MISSING, { cause })))
      child.on('close', () => reject(new Error(`Temporal did not start:\n${log}`)))
    })
  }

  async function kill() {
    if (server?.kill('SIGKILL')) await once(server, 'exit')
  }

  await start().catch((error) => {
    remove()
    throw error
  })
  return { address: `127.0.0.1:${port}`, start, kill, stop: () => kill().then(remove) }
}
