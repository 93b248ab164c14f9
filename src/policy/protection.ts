// The files that decide what an agent may do, and so must not be its own to write.
import { homedir } from 'node:os'
import { join, resolve } from 'node:path'
import { LRUCache } from 'lru-cache'
import { brand } from '../definitions/brand.ts'
import type { Project } from '../definitions/project.ts'
import type { Place } from './places.ts'
import {
  below,
  BRIEFLY,
  entriesOf,
  fold,
  identities,
  identity,
  isHardLinked,
  locate,
  within,
} from './places.ts'
import { analyse } from './shell/analyse.ts'
import { HOLE } from './shell/words.ts'

/** Deep enough for agents/<name>/tools/<name>/lib/<file>. */
const DEEPEST = 6
/** Large, and holding no definitions. They are protected, but links inside them are not sought. */
const BULKY = new Set(['instances', 'memory', 'node_modules'])

interface Survey {
  /** Protected with all that is below them: the definition folders, and what they link to. Folded. */
  trees: string[]
  /** Folded. */
  scripts: Set<string>
  /** For telling hard links to them. */
  files: string[]
}

const surveys = new LRUCache<string, Survey>(BRIEFLY)

export interface Surroundings {
  project: Project
  workspace: string
  /** Command lines that run without asking: hooks, prechecks, providers and MCP entries. */
  commands: string[]
  /** The run's own folders inside the home folder, which are not definitions for being there. */
  exempt: string[]
}

/** Those names of a place under which writing it would change definitions, git or a named script. */
export function protectedNames(place: Place, surroundings: Surroundings): string[] {
  const { trees, scripts, files } = surveyOf(surroundings)
  const names = place.names.filter((name) => {
    const inOwn = surroundings.exempt
      .map((folder) => below(folder, name))
      .find((inner) => inner !== undefined)
    const parts = fold(inOwn ?? name).split('/')
    if (parts.includes('.git') || parts.includes(fold(brand.folder))) return true
    return scripts.has(fold(name)) || (inOwn === undefined && within(trees, fold(name)))
  })
  if (names.length > 0 || !place.stats || !isHardLinked(place)) return names
  return identities(files).has(identity(place.stats)) ? [place.real] : []
}

function surveyOf({ project, workspace, commands }: Surroundings): Survey {
  const key = JSON.stringify([project.root, project.folder, project.home, workspace, commands])
  const known = surveys.get(key)
  if (known) return known

  const bases = [...new Set([project.root, workspace])]
  const scripts = commands.flatMap((line) => scriptsOf(line, bases))
  const trees = new Set<string>()
  const files = [...scripts]

  const include = (path: string, depth: number): void => {
    const { real, names } = locate(path)
    const seen = trees.has(fold(real))
    for (const name of names) trees.add(fold(name))
    files.push(real)
    if (!seen) search(real, depth)
  }
  const search = (folder: string, depth: number): void => {
    for (const entry of depth > 0 ? entriesOf(folder) : []) {
      const path = join(folder, entry.name)
      const deeper = BULKY.has(entry.name) ? 0 : depth - 1
      if (entry.isSymbolicLink()) include(path, deeper)
      else if (entry.isDirectory()) search(path, deeper)
      else files.push(path)
    }
  }
  include(project.folder, DEEPEST)
  include(project.home, DEEPEST)
  for (const base of bases) {
    include(join(base, '.git'), 1)
    search(join(base, '.git', 'hooks'), 1)
  }

  const survey = {
    trees: [...trees],
    scripts: new Set(scripts.flatMap((script) => locate(script).names).map(fold)),
    files,
  }
  surveys.set(key, survey)
  return survey
}

/**
 * Every file that a command line may name, whether it exists or not. Any word may be the script, and
 * a variable before a path may stand for any of the usual folders.
 */
function scriptsOf(line: string, bases: string[]): string[] {
  const { commands, files } = analyse(line, '/')
  const moves = commands.flatMap(({ words }) => (words[0]?.value === 'cd' ? words.slice(1) : []))
  const folders = [...bases, ...moves.flatMap(({ value }) => readings(value, bases))]
  const words = [
    ...commands.flatMap((command) => [...command.variables, ...command.words]),
    ...files.filter(({ kind }) => kind === 'read').map(({ word }) => word),
  ]
  return [
    ...new Set(words.flatMap(({ value }) => readings(value.replace(/^[\w-]+=/, ''), folders))),
  ]
}

function readings(word: string, bases: string[]): string[] {
  if (word.startsWith('~/')) return [join(homedir(), word.slice(2))]
  const known = word.slice(word.lastIndexOf(HOLE) + 1)
  if (known === '' || known.startsWith('-')) return []
  if (known === word) return bases.map((base) => resolve(base, word))
  return [...bases, homedir()].map((base) => join(base, known))
}
