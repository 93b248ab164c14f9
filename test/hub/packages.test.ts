import { randomBytes } from 'node:crypto'
import { readdirSync, readFileSync, statSync, symlinkSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { gzipSync } from 'node:zlib'
import { Header, type HeaderData } from 'tar'
import { expect, test } from 'vitest'
import { Catalog } from '../../src/definitions/catalog.ts'
import { sha256Of, unpack } from '../../src/hub/archive.ts'
import { HubClient } from '../../src/hub/client.ts'
import { fetchPackage, place } from '../../src/hub/install.ts'
import { hubUrl, loginFor, saveLogin } from '../../src/hub/login.ts'
import { parseReference } from '../../src/hub/package.ts'
import { packFolder } from '../../src/hub/publish.ts'
import { cli, launch } from '../support/cli.ts'
import { call, turns } from '../support/model-server.ts'
import { createProject, type Files } from '../support/project.ts'
import { scratch, serveOnLoopback, startHub } from './fixtures.ts'

const GREETER: Files = {
  'greeter/AGENT.md': 'You are the greeter.',
  'greeter/agent.json': { modes: { task: { permissions: { allow: ['bash(echo *)'] } } } },
  'greeter/tools/greet/tool.json': { description: 'Greets.', parameters: {}, alwaysLoad: true },
  'greeter/tools/greet/index.js': `module.exports = () => 'Hello from the package.'`,
  'greeter/setup.sh': 'true',
}
const NAME = { kind: 'agents', name: 'greeter' } as const

type Entry = HeaderData & { text?: string }

/** An agent's archive, with whatever else a careless or broken packer might put in it. */
function archiveOf(...more: Entry[]) {
  const blocks = [{ path: 'AGENT.md', text: 'Greet.' }, ...more].flatMap(
    ({ text = '', ...data }) => {
      const header = new Header({ type: 'File', mode: 0o644, size: text.length, ...data })
      header.encode()
      return [header.block!, Buffer.from(text), Buffer.alloc(-text.length & 511)]
    },
  )
  return gzipSync(Buffer.concat([...blocks, Buffer.alloc(1024)]), { level: 1 })
}

test('login, publish, install and run, against a hub process that is then stopped', async () => {
  const script = turns(call('greet'), ({ last }) => last)
  const box = await createProject({ script, files: GREETER })
  const data = join(box.user, 'hub')
  const hub = launch(box, ['hub', 'start', '--data', data, '--port', '0'])
  const [, url] = await hub.prints('stdout', /^(http:\S+)\n/)
  const token = (await cli(box, 'hub', 'token', '--data', data, '--user', 'ada')).stdout.trim()

  expect(await cli(box, 'login', '--key', token, '--hub', url)).toMatchObject({ code: 0 })
  expect(statSync(box.path('.khabot/auth.json')).mode & 0o777).toBe(0o600)
  const published = await cli(box, 'publish', 'greeter')
  const [, sha256] = /agents\/greeter@1\.0\.0 \(SHA-256 (\w+)\)/.exec(published.stdout)!

  const asked = await cli(box, 'install', 'agents/greeter')
  expect(asked.code).toBe(2)
  expect(asked.stderr).toMatch(/greet\/index\.js.*bash\(echo \*\).*setup\.sh.*--yes/s)
  expect(readdirSync(box.user).sort()).toEqual(['hub', 'project'])
  expect(await cli(box, 'install', 'agents/greeter@1.0.0', '--yes')).toMatchObject({ code: 0 })
  const record = readFileSync(join(box.project.home, 'agents/greeter/version.json'), 'utf8')
  expect(JSON.parse(record)).toMatchObject({ version: '1.0.0', sha256, publisher: 'ada' })

  expect(await hub.kill('SIGTERM')).toMatchObject({ code: 0 })
  expect(await cli(box, 'run', 'greeter', 'Go.')).toMatchObject({
    code: 0,
    stdout: 'Hello from the package.\n',
  })
  const stored = readFileSync(join(data, 'hub.db'))
  expect([stored.includes('ada'), stored.includes(token)]).toEqual([true, false])
})

test("one user cannot replace another's package, and nobody can replace a version", async () => {
  const hub = await startHub()
  const [ada, bob] = [hub.user('ada').client, hub.user('bob').client]
  const [first, other] = [archiveOf(), archiveOf({ path: 'SOUL.md' })]
  const release = await ada.upload(NAME, '1.9.0', first)
  for (const [name, version] of [
    ['greeter', '1.9.0'],
    ['greeter', '2.0.0'],
    ['Greeter', '2.0.0'],
  ]) {
    await expect(bob.upload({ ...NAME, name }, version, other)).rejects.toMatchObject({
      code: 'not_owner',
    })
  }
  await expect(ada.upload(NAME, '1.9.0', other)).rejects.toMatchObject({ code: 'version_exists' })
  expect(await ada.upload(NAME, '1.9.0', first)).toEqual(release)
  expect(await bob.download(NAME, '1.9.0')).toEqual(first)

  hub.store.revoke('bob')
  for (const client of [bob, new HubClient({ url: hub.url })]) {
    await expect(client.download(NAME, '1.9.0')).rejects.toMatchObject({ code: 'unauthorized' })
  }
})

test("an install takes the highest version, and replaces an older one but not the user's own", async () => {
  const { client } = (await startHub()).user('ada')
  await client.upload(NAME, '1.10.0', archiveOf({ path: './version.json', text: '{}' }))
  await client.upload(NAME, '1.9.0', archiveOf({ path: 'run.sh', mode: 0o4777 }))
  const home = scratch()
  const folder = join(home, 'agents/greeter')
  await place(await fetchPackage(client, { ...NAME, version: '1.9.0' }, home))
  expect(statSync(join(folder, 'run.sh')).mode & 0o4122).toBe(0o100)
  const latest = await fetchPackage(client, NAME, home)
  expect(latest).toMatchObject({ record: { version: '1.10.0' }, replaces: '1.9.0' })
  await place(latest)
  expect(readdirSync(join(home, 'agents'), { recursive: true, encoding: 'utf8' }).sort()).toEqual([
    'greeter',
    'greeter/AGENT.md',
    'greeter/version.json',
  ])

  await expect(fetchPackage(client, { ...NAME, version: '3.0.0' }, home)).rejects.toThrow(
    /It has 1.10.0, 1.9.0/,
  )
  await expect(fetchPackage(client, { ...NAME, sha256: 'ab' }, home)).rejects.toMatchObject({
    code: 'hash_mismatch',
  })
  writeFileSync(join(folder, 'version.json'), '{}')
  await expect(fetchPackage(client, NAME, home)).rejects.toMatchObject({ code: 'name_taken' })
})

const BAD: [string, () => Buffer, RegExp][] = [
  ['a parent path', () => archiveOf({ path: 'a/../../escaped' }), /leaves its folder/],
  ['an absolute path', () => archiveOf({ path: join(scratch(), 'escaped') }), /leaves its folder/],
  ['a Windows path', () => archiveOf({ path: '..\\escaped' }), /leaves its folder/],
  [
    'a symbolic link',
    () => archiveOf({ path: 'a', type: 'SymbolicLink', linkpath: '..' }),
    /is a link/,
  ],
  [
    'a hard link',
    () => archiveOf({ path: 'a', type: 'Link', linkpath: '../auth.json' }),
    /is a link/,
  ],
  ['a file twice', () => archiveOf({ path: 'agent.MD' }), /twice/],
  ['a file within a file', () => archiveOf({ path: 'AGENT.md/a' }), /twice/],
  ['a file that is cut off', () => archiveOf({ path: 'a', size: 1e6 }), /not a sound tar/],
  ['no archive at all', () => Buffer.from('<html>'), /not a gzipped tar/],
  ['two layers of gzip', () => gzipSync(archiveOf()), /gzipped twice/],
  ['too many bytes', () => randomBytes(10 * 2 ** 20 + 1), /over the limit/],
  [
    'too many bytes once unpacked',
    () => Buffer.concat(Array(51).fill(gzipSync(Buffer.alloc(2 ** 20)))),
    /over the limit/,
  ],
  [
    'too many files',
    () => archiveOf(...Array.from({ length: 5000 }, (_, at) => ({ path: `${at}` }))),
    /over the limit/,
  ],
]

/** Installs from a hub that serves whatever it is given. Gives the error and what was written. */
async function installFrom(archive: Buffer, sha256 = sha256Of(archive)) {
  const items = [{ version: '1.0.0', sha256, publisher: 'ada', publishedAt: '' }]
  const url = await serveOnLoopback((request, response) =>
    response.end(request.url!.endsWith('1.0.0') ? archive : JSON.stringify({ items })),
  )
  const user = scratch()
  const error = await fetchPackage(new HubClient({ url }), NAME, join(user, 'home'))
    .then(place)
    .catch(String)
  return { error, written: readdirSync(user) }
}

test.each(BAD)(
  'a package with %s is refused by both sides, with nothing written',
  async (_, make, message) => {
    const archive = make()
    expect(await installFrom(archive)).toEqual({
      error: expect.stringMatching(message),
      written: [],
    })
    const hub = await startHub()
    await expect(hub.user('ada').client.upload(NAME, '1.0.0', archive)).rejects.toThrow(message)
    expect(hub.store.packages()).toEqual([])
  },
)

test('a wrong hash, a borrowed name or a broken definition is refused with nothing written', async () => {
  const refused = (message: RegExp) => ({ error: expect.stringMatching(message), written: [] })
  const withManifest = (text: string) => installFrom(archiveOf({ path: 'agent.json', text }))
  expect(await installFrom(archiveOf())).toEqual({ error: undefined, written: ['home'] })
  expect(await installFrom(archiveOf(), '0'.repeat(64))).toEqual(refused(/its SHA-256 is/))
  expect(await withManifest('{"name": "coder"}')).toEqual(refused(/calls itself "coder"/))
  expect(await withManifest('{"modse": {}}')).toEqual(refused(/does not load: agent.json/))
  for (const reference of ['greeter', 'memory/a', 'agents/..', 'agents/a/b', 'agents/a@../1']) {
    expect(() => parseReference(reference)).toThrow(
      expect.objectContaining({ code: 'invalid_request' }),
    )
  }
})

test('publishing leaves out credentials, memory and links that lead out', async () => {
  const secret = 'sk-a-configured-model-key'
  const privately = [
    '.env',
    'auth.json',
    'memory/topic.md',
    'MEMORY.md',
    'tools/greet/.env.local',
    'notes.txt',
  ]
  const box = await createProject({
    files: {
      ...GREETER,
      ...Object.fromEntries(privately.map((path) => [`greeter/${path}`, 'private'])),
      'greeter/.gitignore': 'notes.txt\r\n',
      'outside.txt': 'private',
    },
  })
  const folder = box.path('greeter')
  symlinkSync('../outside.txt', join(folder, 'out'))
  symlinkSync('.env', join(folder, 'around'))
  symlinkSync('AGENT.md', join(folder, 'README.md'))
  const { archive, leftOut } = packFolder(folder, [secret])
  const shared = ['.gitignore', 'README.md', ...Object.keys(GREETER).map((path) => path.slice(8))]
  expect(
    unpack(archive)
      .map(({ path }) => path)
      .sort(),
  ).toEqual(shared.sort())
  expect(leftOut).toContainEqual({ path: 'memory', why: 'memory' })
  expect(packFolder(folder, []).archive).toEqual(archive)

  box.write({ 'greeter/SOUL.md': `My key is ${secret}.` })
  expect(() => packFolder(folder, [secret])).toThrow(/SOUL.md holds a credential/)
})

test('skills and tools are packages too, of any size within the limit', async () => {
  const noise = randomBytes(300_000)
  const box = await createProject({
    files: { ...GREETER, 'tidy/SKILL.md': 'Run !`make tidy`.', 'tidy/é/@noise': noise },
  })
  const { client } = (await startHub()).user('ada')
  const shown: string[] = []
  for (const folder of ['tidy', 'greeter/tools/greet']) {
    const packed = packFolder(box.path(folder), [])
    await client.upload(packed, '1.0.0', packed.archive)
    const fetched = await fetchPackage(client, packed, box.project.home)
    shown.push(...fetched.brings.flatMap(({ items }) => items))
    await place(fetched)
  }
  expect(shown).toEqual(['make tidy  (skills/tidy)', 'tools/greet/index.js'])
  const catalog = new Catalog(box.project)
  const { folder } = catalog.agent('worker')
  expect(catalog.skills(folder).skills).toMatchObject([{ name: 'tidy' }])
  expect(catalog.customTools(folder).tools).toMatchObject([{ name: 'greet' }])
  expect(readFileSync(join(box.project.home, 'skills/tidy/é/@noise')).equals(noise)).toBe(true)
})

test('no hub is assumed, and a token goes only to the hub that it is for', async () => {
  const box = await createProject({
    files: {
      '.khabot/auth.json': '\uFEFF{\r\n  // mine\r\n  "llm": { "model": "m" },\r\n}',
      '.khabot/.gitignore': 'x',
    },
  })
  const { project } = box
  expect(() => hubUrl(new Catalog(project))).toThrow(/No hub is named/)
  await saveLogin(project, { url: 'https://home.test', token: 'home' }, true)
  await saveLogin(project, { url: 'https://hub.test', token: 'own' }, false)
  expect(box.read('.khabot/auth.json')).toMatch(/\/\/ mine.*"llm".*"own"/s)
  expect(box.read('.khabot/.gitignore')).toBe('x\nauth.json\n')
  expect(hubUrl(new Catalog(project))).toBe('https://hub.test')

  box.configure({ hub: { url: 'https://hub.test.other.test/' } })
  const urls = [hubUrl(new Catalog(project)), 'https://hub.test/ably/token', 'https://home.test']
  expect(urls.map((url) => loginFor(project, url).token)).toEqual([undefined, 'own', 'home'])
})
