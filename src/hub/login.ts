// Which hub is meant, and the token for it. A token is kept with its hub's address, and is sent
// nowhere else, whatever a project's settings say.
import { appendFileSync, mkdirSync } from 'node:fs'
import { join } from 'node:path'
import ignore from 'ignore'
import { applyEdits, modify } from 'jsonc-parser'
import { Type } from 'typebox'
import { brand } from '../definitions/brand.ts'
import type { Catalog } from '../definitions/catalog.ts'
import { replaceSynced } from '../definitions/durable.ts'
import { isHome, type Project } from '../definitions/project.ts'
import { Reader } from '../definitions/reader.ts'
import { Scaffold } from '../definitions/scaffold.ts'
import { conform } from '../definitions/schema.ts'
import { assertTrusted } from '../definitions/trust.ts'
import { HubError } from './error.ts'

export interface Login {
  url: string
  token?: string
}

const AUTH_FILE = 'auth.json'

/** Its other keys are not about the hub. */
const AuthFile = Type.Object({
  hub: Type.Optional(Type.Object({ url: Type.String(), token: Type.String() })),
})

/** The hub that the user named: now, in the settings, or by logging in. */
export function hubUrl(catalog: Catalog, named?: string): string {
  const url = named ?? catalog.settings().hub.url ?? logins(catalog.project)[0]?.url ?? brand.hubUrl
  if (!url) {
    throw new HubError(
      'invalid_request',
      `No hub is named. Run \`${brand.command} login --key <token> --hub <url>\`.`,
    )
  }
  if (!/^https?:\/\//i.test(url) || !URL.canParse(url)) {
    throw new HubError('invalid_request', `"${url}" is not an http or https URL.`)
  }
  const { origin, pathname } = new URL(url)
  return origin + pathname.replace(/(?<!\/)\/+$/, '')
}

/** With the token of the hub that `url` is, or is a route of, if the user has logged in to it. */
export function loginFor(project: Project, url: string): Login {
  const known = logins(project).find((it) => `${new URL(url).href}/`.startsWith(`${it.url}/`))
  return { url, token: known?.token }
}

/** Leaves the rest of the file as it is, comments and all. Returns its path. */
export async function saveLogin(project: Project, login: Login, global: boolean): Promise<string> {
  const reader = new Reader()
  const inHome = global || isHome(project)
  const file = join(inHome ? project.home : project.folder, AUTH_FILE)
  const before = reader.json(file) ? (reader.text(file) ?? '') : ''
  if (inHome) mkdirSync(project.home, { recursive: true, mode: 0o700 })
  else keepFromGit(project, reader)
  const formattingOptions = { insertSpaces: true, tabSize: 2 }
  const after = applyEdits(before, modify(before, ['hub'], login, { formattingOptions }))
  await replaceSynced(file, `${after.trimEnd()}\n`)
  return file
}

function keepFromGit(project: Project, reader: Reader): void {
  new Scaffold(project, 'login')
  const file = join(project.folder, '.gitignore')
  const rules = ignore().add(reader.text(file) ?? '')
  if (!rules.ignores(AUTH_FILE)) appendFileSync(file, `\n${AUTH_FILE}\n`)
}

/** The project's, then the home folder's. */
function logins(project: Project): Partial<Login>[] {
  assertTrusted(project)
  const reader = new Reader()
  const folders = isHome(project) ? [project.home] : [project.folder, project.home]
  return folders.flatMap((folder) => {
    const file = join(folder, AUTH_FILE)
    return conform(AuthFile, reader.json(file) ?? {}, file).hub ?? []
  })
}
