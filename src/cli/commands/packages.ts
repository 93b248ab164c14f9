// The commands of a hub's users.
import { text } from 'node:stream/consumers'
import { Catalog } from '../../definitions/catalog.ts'
import { HubClient } from '../../hub/client.ts'
import { fetchPackage, place, type Fetched } from '../../hub/install.ts'
import { hubUrl, loginFor, saveLogin } from '../../hub/login.ts'
import { checkVersion, labelOf, nextPatch, parseReference } from '../../hub/package.ts'
import { packFolder } from '../../hub/publish.ts'
import { CliError, wrongCall } from '../exit.ts'
import type { Invocation } from '../invocation.ts'
import { isInteractive, print, printJson, tell } from '../terminal.ts'
import { ensureTrusted } from '../trusting.ts'

export async function login(invocation: Invocation): Promise<void> {
  const { project } = invocation
  const key = invocation.required('key')
  const token = (key === '-' ? await text(process.stdin) : key).trim()
  if (!/^[!-~]+$/.test(token)) throw wrongCall('--key takes a token, which is one word.')
  const global = invocation.flag('global')
  if (!global) await ensureTrusted(project)
  const url = hubUrl(new Catalog(project), invocation.text('hub'))
  const user = await new HubClient({ url, token }).user()
  const file = await saveLogin(project, { url, token }, global)
  if (invocation.flag('json')) printJson({ hub: url, user, file })
  else print(`Logged in to ${url} as ${user}. The token is in ${file}`)
}

export async function publish(invocation: Invocation): Promise<void> {
  const named = invocation.text('version')
  if (named !== undefined) checkVersion(named)
  const catalog = await catalogOf(invocation)
  const { archive, ...packed } = packFolder(invocation.word(0), catalog.credentials())
  const json = invocation.flag('json')
  if (!json) {
    for (const path of packed.files) tell(`  ${path}`)
    for (const { path, why } of packed.leftOut) tell(`  left out: ${path} (${why})`, 'yellow')
  }
  if (invocation.flag('dry-run')) {
    return json ? printJson(packed) : print(`Would publish ${labelOf(packed, named)}`)
  }

  const hub = hubOf(catalog, invocation)
  const version = named ?? nextPatch((await hub.releases(packed))[0]?.version)
  const release = await hub.upload(packed, version, archive)
  if (json) printJson({ ...packed, ...release })
  else print(`Published ${labelOf(packed, version)} (SHA-256 ${release.sha256})`)
}

export async function install(invocation: Invocation): Promise<void> {
  const wanted = { ...parseReference(invocation.word(0)), sha256: invocation.text('sha256') }
  const catalog = await catalogOf(invocation)
  const fetched = await fetchPackage(hubOf(catalog, invocation), wanted, catalog.project.home)
  show(fetched)
  if (!invocation.flag('yes')) await askToInstall()
  await place(fetched)
  const { record, folder, brings } = fetched
  if (invocation.flag('json')) printJson({ ...record, folder, brings })
  else print(`Installed ${labelOf(record, record.version)} in ${folder}`)
}

function show({ record, files, brings, replaces }: Fetched): void {
  const count = `${files.length} ${files.length === 1 ? 'file' : 'files'}`
  tell(`${labelOf(record, record.version)}, from ${record.publisher} at ${record.hub}: ${count}`)
  if (brings.length === 0) tell('It brings no commands, code, URLs or allow rules.')
  for (const { title, items } of brings) {
    tell(`${title}:`, 'bold')
    for (const item of items) tell(`  ${item}`)
  }
  if (replaces) tell(`It replaces version ${replaces}, and any edits made to that.`, 'yellow')
}

async function askToInstall(): Promise<void> {
  if (!isInteractive()) {
    throw wrongCall('Nothing was installed: there is no terminal to ask on. --yes agrees.')
  }
  const { confirm } = await import('@clack/prompts')
  const message = 'Install it, for all your projects?'
  const agreed = await confirm({ message, initialValue: false, output: process.stderr })
  if (agreed !== true) throw new CliError('interrupted', 'Nothing was installed.')
}

async function catalogOf({ project }: Invocation): Promise<Catalog> {
  await ensureTrusted(project)
  return new Catalog(project)
}

function hubOf(catalog: Catalog, invocation: Invocation): HubClient {
  return new HubClient(loginFor(catalog.project, hubUrl(catalog, invocation.text('hub'))))
}
