// Installing is two moves: `fetchPackage` checks everything and leaves no trace, and `place` puts
// what was checked into the home folder.
import { mkdirSync, mkdtempDisposableSync, renameSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { syncFolder } from '../definitions/durable.ts'
import { isObject } from '../definitions/json.ts'
import { Reader } from '../definitions/reader.ts'
import { exists } from '../definitions/scaffold.ts'
import type { SurveySection } from '../definitions/survey.ts'
import { sha256Of, unpack, writeFiles, type PackageFile } from './archive.ts'
import type { HubClient } from './client.ts'
import { HubError } from './error.ts'
import { labelOf, VERSION_FILE, type PackageName, type Release } from './package.ts'
import { brings } from './preview.ts'

export interface Fetched {
  /** What its version.json will say. */
  record: PackageName & Release & { hub: string }
  files: PackageFile[]
  brings: SurveySection[]
  folder: string
  /** The version that is installed now. */
  replaces?: string
}

export async function fetchPackage(
  hub: HubClient,
  wanted: PackageName & { version?: string; sha256?: string },
  home: string,
): Promise<Fetched> {
  const name = { kind: wanted.kind, name: wanted.name }
  const folder = join(home, name.kind, name.name)
  const replaces = installedVersion(folder)
  const release = pick(await hub.releases(name), wanted)
  const archive = await hub.download(name, release.version)
  const sha256 = sha256Of(archive)
  const expected = [release.sha256, wanted.sha256?.toLowerCase()].find((it) => it && it !== sha256)
  if (expected) {
    throw new HubError(
      'hash_mismatch',
      `${labelOf(name, release.version)} is refused: its SHA-256 is ${sha256}, not ${expected}.`,
    )
  }
  // That file is ours to write.
  const files = unpack(archive).filter(
    ({ path }) => path.split('/')[0]?.toLowerCase() !== VERSION_FILE,
  )
  const { version, publisher, publishedAt } = release
  const record = { ...name, version, sha256, publisher, publishedAt, hub: hub.url }
  return { record, files, brings: brings(name, files), folder, replaces }
}

/** The runtime never sees half a package: it is written where nothing looks, and renamed. */
export async function place({ record, files, folder }: Fetched): Promise<void> {
  const parent = dirname(folder)
  mkdirSync(parent, { recursive: true, mode: 0o700 })
  using scratch = mkdtempDisposableSync(join(parent, '.install-'))
  const content = Buffer.from(`${JSON.stringify(record, null, 2)}\n`)
  const all = [...files, { path: VERSION_FILE, content, executable: false }]
  writeFiles(join(scratch.path, 'new'), all, { flush: true })
  if (installedVersion(folder)) renameSync(folder, join(scratch.path, 'old'))
  renameSync(join(scratch.path, 'new'), folder)
  await syncFolder(parent)
}

function pick(releases: Release[], wanted: PackageName & { version?: string }): Release {
  const release = releases.find(({ version }) => version === (wanted.version ?? version))
  if (release) return release
  const versions = releases.map(({ version }) => version).join(', ')
  throw new HubError(
    'package_not_found',
    `The hub has no ${labelOf(wanted, wanted.version)}.${versions && ` It has ${versions}.`}`,
  )
}

/** A folder that was not installed is the user's own work, and is never replaced. */
function installedVersion(folder: string): string | undefined {
  if (!exists(folder)) return undefined
  const record = new Reader().salvage(join(folder, VERSION_FILE))
  if (isObject(record) && record.sha256 && typeof record.version === 'string') return record.version
  throw new HubError('name_taken', `${folder} was not installed from a hub. Move it away first.`)
}
