import { mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { dirname, join } from 'node:path'
import { onTestFinished } from 'vitest'
import { Catalog } from '../../src/definitions/catalog.ts'
import { DefinitionError } from '../../src/definitions/error.ts'
import { findProject } from '../../src/definitions/project.ts'

/** Paths start with `~/` for the home folder's files, else they are in the project's `.khabot/`. */
export type Files = Record<string, string | object>

/** A user's home and a project in it, removed after the test. Trusted unless `env` says not. */
export function sandbox(files: Files = {}, variables: NodeJS.ProcessEnv = {}) {
  const user = realpathSync(mkdtempSync(join(tmpdir(), 'definitions-')))
  onTestFinished(() => rmSync(user, { recursive: true }))
  const root = join(user, 'app')
  mkdirSync(root)
  const env = { HOME: user, KHABOT_TRUST: '1', ...variables }
  const project = findProject({ cwd: root, env, project: '.' })

  function write(more: Files) {
    for (const [name, content] of Object.entries(more)) {
      const file = name.startsWith('~/')
        ? join(project.home, name.slice(2))
        : join(project.folder, name)
      const raw = typeof content === 'string' || content instanceof Uint8Array
      mkdirSync(dirname(file), { recursive: true })
      writeFileSync(file, raw ? content : JSON.stringify(content))
    }
  }
  write(files)
  return { user, root, env, project, write, catalog: new Catalog(project, {}, { exact: true }) }
}

/** `code: message` of the error that `act` must throw. */
export function failure(act: () => unknown): string {
  try {
    act()
  } catch (error) {
    if (error instanceof DefinitionError) return `${error.code}: ${error.message}`
    throw error
  }
  throw new Error('Expected a DefinitionError')
}
