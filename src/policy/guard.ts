// What no file tool may touch, whatever the rules say.
import { join } from 'node:path'
import { sharedFolderOf } from '../definitions/depot.ts'
import type { Project } from '../definitions/project.ts'
import type { Place } from './places.ts'
import {
  below,
  entriesOf,
  fold,
  identities,
  identity,
  isHardLinked,
  locate,
  within,
} from './places.ts'

const DATABASE_SUFFIXES = ['', '-wal', '-shm', '-journal']

/** A process's environment, memory and open files: other ways to the same keys and database. */
const PROCESS_INTERNALS =
  /^\/proc\/(kcore$|[^/]+\/(task\/[^/]+\/)?(environ|mem|fd|map_files)(\/|$))|^\/dev\/fd(\/|$)/

export class Guard {
  /** The database's files and the credentials. */
  readonly #files: string[]
  readonly #foldedFiles: Set<string>
  /** The names of the instance folder, and those of the part of it that nodes share. */
  readonly #depots: string[][]
  readonly #instances: string
  readonly #foldedFolders: string[]

  constructor({ project, database }: { project: Project; database: string }) {
    const files = [
      ...locate(database).names.flatMap(databaseFiles),
      join(project.folder, 'auth.json'),
      join(project.home, 'auth.json'),
      join(project.instance, 'secret'),
    ]
    this.#files = files
    this.#foldedFiles = new Set(files.flatMap((file) => locate(file).names).map(fold))
    this.#depots = [project.instance, sharedFolderOf(project)].map((it) => locate(it).names)
    this.#instances = join(project.home, 'instances')
    this.#foldedFolders = [...this.#depots.flat(), ...locate(this.#instances).names].map(fold)
  }

  /** Why an absolute path is refused. `own` holds the run's workspace and attachment folders. */
  refusal(path: string, own: string[]): string | undefined {
    return this.inspector(own)(locate(path))
  }

  /** `refusal` for many places in a row. It looks up the guarded files once, so do not keep it. */
  inspector(own: string[]): (place: Place) => string | undefined {
    const exempt = this.exempt(own)
    let ours: Set<string> | undefined
    let theirs: Set<string> | undefined

    const isGuardedFile = (place: Place): boolean => {
      if (place.names.some((name) => this.#foldedFiles.has(fold(name)))) return true
      if (!place.stats?.isFile()) return false
      const file = identity(place.stats)
      if ((ours ??= identities(this.#files)).has(file)) return true
      return isHardLinked(place) && (theirs ??= identities(this.#filesOfInstances())).has(file)
    }

    return (place) => {
      if (place.names.some((name) => PROCESS_INTERNALS.test(name))) {
        return `${place.given} leads into a running process, which no tool may read or write`
      }
      if (isGuardedFile(place)) {
        return `${place.given} is a database or credentials file, which no tool may read or write`
      }
      if (
        place.names.some((name) => within(this.#foldedFolders, fold(name)) && !within(exempt, name))
      ) {
        return `${place.given} is in an instance folder, which no tool may read or write`
      }
      return undefined
    }
  }

  /**
   * Those of `own` that lie strictly inside the instance folder, under each of its names. Links
   * below the instance folder are not followed: a workspace swapped for one exempts nothing new.
   */
  exempt(own: string[]): string[] {
    return this.#depots.flatMap((names) =>
      own
        .flatMap((folder) => names.map((name) => below(name, join(folder, '.'))))
        .flatMap((inner) => (inner ? names.map((name) => join(name, inner)) : [])),
    )
  }

  #filesOfInstances(): string[] {
    return entriesOf(this.#instances).flatMap(({ name }) => {
      const folder = join(this.#instances, name)
      return [...databaseFiles(join(folder, 'data.db')), join(folder, 'secret')]
    })
  }
}

function databaseFiles(database: string): string[] {
  return DATABASE_SUFFIXES.map((suffix) => database + suffix)
}
