// Looks at a package as the runtime would once it is installed, in a scratch folder. Nothing is run.
import { mkdtempDisposableSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join, sep } from 'node:path'
import { listAgents } from '../definitions/agents.ts'
import { readCustomTools } from '../definitions/custom-tool.ts'
import { Reader } from '../definitions/reader.ts'
import { readSkills } from '../definitions/skills.ts'
import { survey, type SurveySection } from '../definitions/survey.ts'
import { writeFiles, type PackageFile } from './archive.ts'
import { HubError } from './error.ts'
import { labelOf, type Kind, type PackageName } from './package.ts'

interface Loaded {
  name: string
  error?: string
}

const LOADERS: Record<Kind, (reader: Reader, folder: string) => Loaded[]> = {
  agents: (reader, folder) =>
    listAgents(reader, [{ kind: 'home', folder }]).filter(
      (it) => !('agent' in it) || it.agent.source === 'home',
    ),
  skills: (reader, folder) => Object.values({ ...readSkills(reader, folder) }).flat(),
  tools: (reader, folder) => Object.values({ ...readCustomTools(reader, [folder]) }).flat(),
}

const SCRIPT = /\.([cm]?[jt]s|node|wasm|py|rb|pl|php|(ba|z)?sh|ps1|bat|cmd|exe)$/i

/** Lays the package out, refuses it unless it loads, and lets `use` at it before it is removed. */
export function withLoaded<T>(
  name: PackageName,
  files: PackageFile[],
  use: (definitions: string) => T,
): T {
  using scratch = mkdtempDisposableSync(join(tmpdir(), 'package-'))
  const definitions = scratch.path
  const folder = join(definitions, name.kind, name.name)
  writeFiles(folder, files)
  const problem = problemOf(name, LOADERS[name.kind](new Reader(), definitions)[0])
  if (problem === undefined) return use(definitions)
  const told = problem.replaceAll(folder + sep, '')
  throw new HubError('invalid_package', `${labelOf(name)} does not load: ${told}`)
}

/** The commands, code, URLs, variables and allow rules that it brings. */
export function brings(name: PackageName, files: PackageFile[]): SurveySection[] {
  const sections = withLoaded(name, files, (root) => {
    const home = join(root, 'home')
    return survey({ root, folder: root, home, instance: home, env: {} })
  })
  const named = new Set(sections.flatMap(({ items }) => items))
  const items = files
    .filter(({ path, executable }) => executable || SCRIPT.test(path))
    .map(
      ({ path }) =>
        `${labelOf(name)}/${path.replace(/(?<=\bnode_modules\/(@[^/]+\/)?[^@/]+\/).*/, '')}`,
    )
    .filter((path) => !named.has(path))
  const scripts = { title: 'Other code that it carries', items: [...new Set(items)] }
  return items.length > 0 ? [...sections, scripts] : sections
}

/** Under another name than its own, a package could stand in for one that the user relies on. */
function problemOf({ name }: PackageName, loaded: Loaded | undefined): string | undefined {
  if (!loaded) return 'it is empty'
  return loaded.error ?? (loaded.name === name ? undefined : `it calls itself "${loaded.name}"`)
}
