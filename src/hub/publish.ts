// Turns a folder into a package, without what is private.
import { lstatSync, readdirSync, readFileSync, realpathSync, statSync } from 'node:fs'
import { basename, join, posix, sep } from 'node:path'
import ignore from 'ignore'
import { brand } from '../definitions/brand.ts'
import { credentialsIn } from '../definitions/credentials.ts'
import { isObject } from '../definitions/json.ts'
import { isFolder } from '../definitions/project.ts'
import { Reader } from '../definitions/reader.ts'
import { MAX_FILES, MAX_UNPACKED_BYTES, pack, tooLarge, type PackageFile } from './archive.ts'
import { HubError } from './error.ts'
import { KINDS, packageName, VERSION_FILE, type Kind, type PackageName } from './package.ts'
import { withLoaded } from './preview.ts'

export interface Packed extends PackageName {
  archive: Buffer
  files: string[]
  leftOut: { path: string; why: string }[]
}

/** In gitignore's syntax, by the reason that the publisher is given. */
const PRIVATE = {
  credentials: [
    'auth.json',
    'settings.local.json',
    '.env*',
    '*.env',
    '.npmrc',
    '.netrc',
    '.ssh',
    '.aws',
    'credentials',
    'credentials.json',
    '*.pem',
    '*.key',
    '*.p12',
    'id_rsa*',
    'id_ed25519*',
  ],
  memory: ['/memory/', '/MEMORY.md'],
  'not part of a package': ['.git', '.DS_Store', brand.folder, `/${VERSION_FILE}`],
}

const MANIFESTS: Partial<Record<Kind, string>> = { agents: 'agent.json', tools: 'tool.json' }

/** Anything shorter is a placeholder, and would be found in any text. */
const SHORTEST_SECRET = 12

export function packFolder(given: string, credentials: string[]): Packed {
  if (!isFolder(given)) throw new HubError('invalid_request', `${given} is not a folder.`)
  const folder = realpathSync(given)
  const reader = new Reader()
  const name = nameOf(reader, folder)
  const { files, leftOut } = collect(reader, folder)

  const inline = credentialsIn(reader.salvage(join(folder, 'agent.json')), {})
  const secrets = [...credentials, ...inline].filter(({ length }) => length >= SHORTEST_SECRET)
  // Leaving such a file out would publish a package that is broken.
  const leak = files.find(({ content }) => secrets.some((secret) => content.includes(secret)))
  if (leak) {
    const file = join(given, leak.path)
    throw new HubError('invalid_package', `${file} holds a credential. Nothing was published.`)
  }
  const archive = withLoaded(name, files, () => pack(files))
  return { ...name, archive, files: files.map(({ path }) => path), leftOut }
}

function nameOf(reader: Reader, folder: string): PackageName {
  const present = reader.files(folder)
  const [kind] = Object.entries(KINDS).find(([, mark]) => present.includes(mark)) ?? []
  if (!kind || basename(folder) === brand.folder) {
    const marks = Object.values(KINDS).join(', ')
    throw new HubError('invalid_request', `${folder} is not one agent, skill or tool (${marks}).`)
  }
  const manifest = MANIFESTS[kind as Kind]
  const written = manifest && reader.salvage(join(folder, manifest))
  const declared = isObject(written) && typeof written.name === 'string' && written.name
  return packageName(kind, declared || basename(folder))
}

function collect(reader: Reader, folder: string) {
  const ignored = reader.text(join(folder, '.gitignore')) ?? ''
  const rules = Object.entries({ ...PRIVATE, 'in .gitignore': ignored }).map(([why, patterns]) => ({
    why,
    list: ignore().add(patterns),
  }))
  const reasonAgainst = (path: string) => rules.find(({ list }) => list.ignores(path))?.why
  const files: PackageFile[] = []
  const leftOut: Packed['leftOut'] = []
  let bytes = 0

  /** A link to another of the package's files is stored as a copy of it. */
  function isCopyable(link: string): boolean {
    if (!statSync(link, { throwIfNoEntry: false })?.isFile()) return false
    const target = realpathSync(link)
    return target.startsWith(folder + sep) && !reasonAgainst(target.slice(folder.length + 1))
  }

  function add(path: string): void {
    const file = join(folder, path)
    const { size, mode } = statSync(file)
    bytes += size
    if (bytes > MAX_UNPACKED_BYTES || files.length === MAX_FILES) throw tooLarge()
    files.push({ path, content: readFileSync(file), executable: (mode & 0o100) !== 0 })
  }

  function visit(parent: string): void {
    for (const entry of readdirSync(join(folder, parent)).sort()) {
      const path = posix.join(parent, entry)
      const stats = lstatSync(join(folder, path))
      const why = reasonAgainst(stats.isDirectory() ? `${path}/` : path)
      if (why) leftOut.push({ path, why })
      else if (stats.isDirectory()) visit(path)
      else if (stats.isFile() || isCopyable(join(folder, path))) add(path)
      else leftOut.push({ path, why: 'a link or a special file' })
    }
  }

  visit('')
  return { files, leftOut }
}
