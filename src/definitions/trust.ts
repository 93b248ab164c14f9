// A project's files can run code and redirect keys, so they load only once the user has agreed.
// The record is kept in the home folder: a project cannot vouch for itself.
import { existsSync, mkdirSync, writeFileSync } from 'node:fs'
import { basename, dirname, join } from 'node:path'
import { brand, variable } from './brand.ts'
import { DefinitionError } from './error.ts'
import { hasDefinitions, type Project } from './project.ts'

/** Beside the instance, not in it: state that moves to another project carries no trust along. */
function recordOf(project: Project): string {
  return join(project.home, 'trusted', basename(project.instance))
}

export function isTrusted(project: Project): boolean {
  return (
    project.env[variable('TRUST')] === '1' ||
    existsSync(recordOf(project)) ||
    !hasDefinitions(project)
  )
}

export function trust(project: Project): void {
  const record = recordOf(project)
  mkdirSync(dirname(record), { recursive: true, mode: 0o700 })
  writeFileSync(record, `${project.root}\n`, { flush: true })
}

export function assertTrusted(project: Project): void {
  if (isTrusted(project)) return
  throw new DefinitionError(
    'project_not_trusted',
    `${project.folder} is not trusted yet, and its files can run code and redirect your keys. ` +
      `Look them over, then run \`${brand.command} trust\` in ${project.root} ` +
      `(or set ${variable('TRUST')}=1).`,
  )
}
