// Where a shell may be. A `cd` can fail or be skipped, so at each point there are several answers.
import { homedir } from 'node:os'
import { resolve } from 'node:path'
import { HOLE, type Word } from './words.ts'

/** Absolute paths, which may have holes. */
export type Folders = readonly string[]

const MOST_FOLDERS = 32

export const ANYWHERE: Folders = [`/${HOLE}`]

export function either(a: Folders, b: Folders): Folders {
  const all = [...new Set([...a, ...b])]
  return all.length > MOST_FOLDERS ? [...ANYWHERE, ...all.slice(0, MOST_FOLDERS - 1)] : all
}

/** Where a word may point. `..` is kept, since what it means depends on links. */
export function pathsOf({ source, value }: Word, folders: Folders): string[] {
  if (/^~(\/|$)/.test(source)) return [homedir() + value.slice(1)]
  if (value.startsWith('/')) return [value]
  return folders.map((folder) => `${folder}/${value}`)
}

/** Where the shell is once this command has succeeded. Undefined if it does not move the shell. */
export function movedBy(program: string, args: Word[], folders: Folders): Folders | undefined {
  if (program !== 'cd' && program !== 'pushd' && program !== 'popd') return undefined
  const operands = args.filter(({ value }) => !/^-[-LPe]+$/.test(value))
  const [target] = operands
  if (program === 'cd' && !target) return [homedir()]
  if (!target || operands.length > 1 || /^[-+]/.test(target.value)) return either(folders, ANYWHERE)
  const paths = pathsOf(target, folders)
  // By default `cd` drops `..` before it follows links; with -P, or if that fails, it does not.
  return either(
    paths.map((path) => (path.includes(HOLE) ? path : resolve(path))),
    paths.filter((path) => path.includes('..')),
  )
}
