// A real PostgreSQL for tests, on loopback, in a temporary folder.
import { spawn, spawnSync, type ChildProcess } from 'node:child_process'
import { randomUUID } from 'node:crypto'
import { once } from 'node:events'
import { chownSync, existsSync, mkdtempSync, readdirSync, rmSync, writeFileSync } from 'node:fs'
import { createServer, type AddressInfo } from 'node:net'
import { tmpdir } from 'node:os'
import { delimiter, join } from 'node:path'

const DEBIAN = '/usr/lib/postgresql'

export async function startPostgres() {
  const programs = findPrograms()
  const folder = mkdtempSync(join(tmpdir(), 'postgres-'))
  const remove = () => rmSync(folder, { recursive: true, force: true })
  const [data, passwordFile] = [join(folder, 'data'), join(folder, 'password')]
  const [password, port, user] = [randomUUID(), await freePort(), ordinaryUser()]
  writeFileSync(passwordFile, password)
  if (user) for (const path of [folder, passwordFile]) chownSync(path, user.uid, user.gid)
  let server: ChildProcess | undefined

  function initialise() {
    const access = ['--username=test', '--auth=scram-sha-256', `--pwfile=${passwordFile}`]
    // A collation that does not sort by bytes, as most real databases have.
    const locale = ['--encoding=UTF8', '--locale=C', '--locale-provider=icu', '--icu-locale=en-US']
    const flags = [data, '--no-sync', ...access, ...locale]
    const { status, stderr, error } = spawnSync(join(programs, 'initdb'), flags, {
      ...user,
      cwd: folder,
    })
    if (status !== 0) throw new Error(`initdb failed: ${String(error ?? stderr)}`)
  }

  function start() {
    const flags = ['-D', data, '-h', '127.0.0.1', '-p', String(port), '-k', '']
    const child = spawn(join(programs, 'postgres'), flags, { ...user, cwd: folder })
    server = child
    return new Promise<void>((resolve, reject) => {
      let log: string | undefined = ''
      child.stderr.on('data', (text) => {
        if (log === undefined || !(log += text).includes('ready to accept connections')) return
        log = undefined
        resolve()
      })
      child.on('error', reject)
      child.on('close', () => reject(new Error(`PostgreSQL did not start:\n${log}`)))
    })
  }

  /** As in a crash: what the server has not yet written to its log is lost. */
  async function kill() {
    if (server?.kill('SIGQUIT')) await once(server, 'exit')
  }

  try {
    initialise()
    await start()
  } catch (error) {
    remove()
    throw error
  }
  const url = `postgres://test:${password}@127.0.0.1:${port}/postgres`
  return { url, start, kill, stop: () => kill().then(remove) }
}

function findPrograms() {
  const configured = spawnSync('pg_config', ['--bindir'], { encoding: 'utf8' }).stdout?.trim()
  const versions = existsSync(DEBIAN) ? readdirSync(DEBIAN).sort((a, b) => +b - +a) : []
  const found = [
    ...(process.env.PATH ?? '').split(delimiter),
    configured,
    ...versions.map((version) => join(DEBIAN, version, 'bin')),
  ].find((path) => path && ['initdb', 'postgres'].every((name) => existsSync(join(path, name))))
  if (found) return found
  throw new Error(
    'These tests need the server programs of PostgreSQL 15 or later, and found none. Install them (on Debian: apt-get install postgresql), or put the folder with initdb and postgres on PATH.',
  )
}

/** PostgreSQL refuses to run as root. */
function ordinaryUser() {
  if (process.getuid?.() !== 0) return undefined
  const id = (flag: string) => Number(spawnSync('id', [flag, 'nobody']).stdout)
  return { uid: id('-u'), gid: id('-g') }
}

async function freePort() {
  const probe = createServer().listen(0, '127.0.0.1')
  await once(probe, 'listening')
  const { port } = probe.address() as AddressInfo
  await once(probe.close(), 'close')
  return port
}
