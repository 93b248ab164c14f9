// Adds to a project's definitions folder, and never changes what is there.
import { lstatSync, mkdirSync, writeFileSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { brand } from './brand.ts'
import { DefinitionError, invalid } from './error.ts'
import { isFolder, isHome, type Project } from './project.ts'
import { trust } from './trust.ts'

/** Written from here because npm leaves files named .gitignore out of a package. */
const GITIGNORE = 'settings.local.json\nauth.json\n'

export class Scaffold {
  /** Paths are relative to the project's root. */
  readonly created: string[] = []
  readonly kept: string[] = []
  readonly #folder: string
  readonly #dryRun: boolean

  /** Creates the folder if there is none, and only then trusts it. */
  constructor(project: Project, command: string, dryRun = false) {
    const { folder } = project
    this.#folder = folder
    this.#dryRun = dryRun
    if (isHome(project)) {
      throw new DefinitionError(
        'project_not_found',
        `${folder} is the home folder of ${brand.product}, and cannot be a project's. ` +
          `Run \`${brand.command} ${command}\` in another folder.`,
      )
    }
    if (exists(folder)) {
      if (!isFolder(folder)) throw invalid(folder, 'is not a folder; move it out of the way')
    } else if (!dryRun) {
      // Without `recursive` this fails if another got there first, so only our own is trusted.
      mkdirSync(folder)
      trust(project)
    }
    this.addText('.gitignore', GITIGNORE)
  }

  /** `write` is called only if nothing is at `path`. */
  add(path: string, write: (target: string) => void): void {
    const target = join(this.#folder, path)
    const wanted = !exists(target)
    if (wanted && !this.#dryRun) {
      mkdirSync(dirname(target), { recursive: true })
      write(target)
    }
    const list = wanted ? this.created : this.kept
    list.push(join(brand.folder, path))
  }

  addText(path: string, text: string): void {
    this.add(path, (target) => writeFileSync(target, text, { flag: 'wx' }))
  }
}

/** A link counts even if it leads nowhere: writing through it would create its target. */
export function exists(path: string): boolean {
  return lstatSync(path, { throwIfNoEntry: false }) !== undefined
}
