// The folder being imported. Every read goes through here, so none leaves that folder, and what is
// left behind is noted in one place. Paths are relative to the folder.
import { existsSync, realpathSync, statSync } from 'node:fs'
import { basename, join, relative, resolve, sep } from 'node:path'
import { DefinitionError, invalid } from '../error.ts'
import { FrontMatter } from '../front-matter.ts'
import type { JsonObject } from '../json.ts'
import { Reader } from '../reader.ts'

export interface Skipped {
  what: string
  why: string
}

/** Such files are kept out of git, and their copies would not be. */
const PRIVATE = /^(\.env(\.(?!example$|sample$|template$).*)?|CLAUDE\.local\.md)$/
const CLUTTER = new Set(['.git', '.DS_Store', '__pycache__'])

export class Source {
  readonly root: string
  readonly skipped: Skipped[] = []
  readonly #reader = new Reader()

  constructor(folder: string) {
    this.root = realpathSync.native(folder)
  }

  skip(what: string, why: string): void {
    const known = this.skipped.some((it) => it.what === what && it.why === why)
    if (!known) this.skipped.push({ what, why })
  }

  /** A mistake in one file costs only that file. */
  attempt<T>(what: string, read: () => T): T | undefined {
    try {
      return read()
    } catch (error) {
      if (!(error instanceof DefinitionError)) throw error
      this.skip(what, error.message.replace(this.root + sep, '').replace(`${what}: `, ''))
      return undefined
    }
  }

  /** The real path, or undefined if nothing is there. Throws for what must not be read. */
  locate(path: string): string | undefined {
    const given = resolve(this.root, path)
    const real = existsSync(given) ? realpathSync.native(given) : undefined
    if (!isWithin(this.root, real ?? given)) throw invalid(path, 'leads out of the imported folder')
    if (real && PRIVATE.test(basename(real))) {
      throw invalid(path, 'is private, and a copy of it would not be ignored by git')
    }
    return real
  }

  text(path: string): string | undefined {
    const real = this.locate(path)
    return real && this.#reader.text(real)
  }

  json(path: string): JsonObject | undefined {
    const real = this.locate(path)
    return real === undefined ? undefined : this.#reader.json(real)
  }

  page(path: string): FrontMatter {
    return new FrontMatter(this.text(path) ?? '', path)
  }

  /** Every file below a folder: its own first, then those of each folder in it. */
  files(folder: string, above: string[] = []): string[] {
    const found = this.attempt(folder, () => {
      const real = this.locate(folder)
      if (real === undefined) return []
      if ([this.root, ...above].some((it) => isWithin(real, it))) {
        throw invalid(folder, 'links to a folder above itself')
      }
      if (basename(folder) === 'node_modules') throw invalid(folder, 'has to be installed again')
      const { files, folders } = this.#reader.entries(real)
      const paths = (names: string[]) =>
        names.filter((name) => !CLUTTER.has(name)).map((name) => join(folder, name))
      return [
        ...paths(files).filter((file) => this.attempt(file, () => this.#isFile(file))),
        ...paths(folders).flatMap((inner) => this.files(inner, [...above, real])),
      ]
    })
    return found ?? []
  }

  markdown(folder: string): string[] {
    return this.files(folder).filter((file) => /\.md$/i.test(file))
  }

  #isFile(path: string): boolean {
    const real = this.locate(path)
    if (real === undefined || !statSync(real).isFile()) throw invalid(path, 'is not a regular file')
    return true
  }
}

function isWithin(folder: string, path: string): boolean {
  return relative(folder, path).split(sep)[0] !== '..'
}
