// Agents and tools are folders, each going by the `name` in its JSON file or else by its own.
// A name is only ever compared with what is on disk, never joined to a path.
import { basename, join } from 'node:path'
import { type DefinitionError, invalid } from './error.ts'
import { isObject } from './json.ts'
import { nearest } from './nearest.ts'
import type { Reader } from './reader.ts'

export interface NamedFolder {
  name: string
  folder: string
  /** Set if a folder beside it has the name that it wanted. It is then listed under its own. */
  clash?: DefinitionError
}

/** Read leniently: a broken definition keeps its name, so no other one stands in for it unseen. */
function nameOf(reader: Reader, folder: string, manifest: string): string {
  const value = reader.salvage(join(folder, manifest))
  return (isObject(value) && typeof value.name === 'string' && value.name) || basename(folder)
}

/** The folders in `parent`. Of two that want a name, the one so called has it, else the first. */
export function namedFolders(reader: Reader, parent: string, manifest: string): NamedFolder[] {
  const all = reader
    .folders(parent)
    .map((folder) => ({ name: nameOf(reader, folder, manifest), folder }))
  const owners = new Map<string, string>()
  for (const { name, folder } of all) {
    if (!owners.has(name) || basename(folder) === name) owners.set(name, folder)
  }
  return all.map(({ name, folder }) => {
    const owner = owners.get(name)
    if (owner === folder) return { name, folder }
    const clash = invalid(join(folder, manifest), `the name "${name}" is taken by ${owner}`)
    return { name: basename(folder), folder, clash }
  })
}

/** One of `namedFolders`. In the usual case it reads, and so depends on, no other folder's file. */
export function findNamed(
  reader: Reader,
  parent: string,
  manifest: string,
  name: string,
): NamedFolder | undefined {
  const folder = reader.folders(parent).find((it) => basename(it) === name)
  if (folder && nameOf(reader, folder, manifest) === name) return { name, folder }
  const matches = namedFolders(reader, parent, manifest).filter((it) => it.name === name)
  return matches.find((it) => !it.clash) ?? matches[0]
}

/** The error for a file that a definition needs, pointing at one that may have been meant. */
export function missingFile(reader: Reader, folder: string, name: string): DefinitionError {
  const found = nearest(name, reader.files(folder))
  const hint = found === undefined || found === name ? '' : ` (found "${found}" instead)`
  return invalid(join(folder, name), `is missing${hint}`)
}
