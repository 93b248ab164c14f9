import { cpSync, lstatSync, mkdirSync, readdirSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { brand, packageRoot } from './brand.ts'
import { DefinitionError, invalid } from './error.ts'
import { isFolder, isHome, type Project } from './project.ts'
import { trust } from './trust.ts'

const EXAMPLES = join(packageRoot, 'agents.example')

/** Written from here because npm leaves files named .gitignore out of a package. */
const GITIGNORE = 'settings.local.json\nauth.json\n'

/** Gives a project the examples that it lacks. The paths returned are relative to its root. */
export function initProject(project: Project): { created: string[]; kept: string[] } {
  const { folder } = project
  if (isHome(project)) {
    throw new DefinitionError(
      'project_not_found',
      `${folder} is the home folder of ${brand.product}, and cannot be a project's. ` +
        `Run \`${brand.command} init\` in another folder.`,
    )
  }
  if (!exists(folder)) {
    // Without `recursive` this fails if another got there first, so only our own is trusted.
    mkdirSync(folder)
    trust(project)
  }
  if (!isFolder(folder)) throw invalid(folder, 'is not a folder; move it out of the way')

  const created: string[] = []
  const kept: string[] = []
  function add(path: string, write: (target: string) => void) {
    const target = join(folder, path)
    const wanted = !exists(target)
    if (wanted) write(target)
    const list = wanted ? created : kept
    list.push(join(brand.folder, path))
  }

  add('.gitignore', (target) => writeFileSync(target, GITIGNORE, { flag: 'wx' }))
  for (const path of examples()) {
    add(path, (target) => cpSync(join(EXAMPLES, path), target, { recursive: true, force: false }))
  }
  return { created, kept }
}

/** An agent counts as one: our agent.json beside the user's AGENT.md would change their agent. */
function examples(): string[] {
  return readdirSync(EXAMPLES, { withFileTypes: true }).flatMap((entry) =>
    entry.isDirectory()
      ? readdirSync(join(EXAMPLES, entry.name)).map((name) => join(entry.name, name))
      : entry.name,
  )
}

/** A link counts even if it leads nowhere: writing through it would create its target. */
function exists(path: string): boolean {
  return lstatSync(path, { throwIfNoEntry: false }) !== undefined
}
