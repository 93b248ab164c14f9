// Where attachments and isolated workspaces are kept: in the instance folder or, if any node may
// take over a run, in the project, which those nodes share.
import { existsSync } from 'node:fs'
import { readdir, writeFile } from 'node:fs/promises'
import { join } from 'node:path'
import { brand } from './brand.ts'
import type { ClusterSettings } from './cluster.ts'
import { makeFolder } from './durable.ts'
import type { Project } from './project.ts'

type Kind = 'attachments' | 'workspaces'

/** Beside the definitions, not among them: nothing in it is to be trusted, protected or published. */
export function sharedFolderOf({ root }: Project): string {
  return join(root, `${brand.folder}-shared`)
}

export class Depot {
  readonly #project: Project
  readonly #shares: boolean
  /** Where new folders go. */
  readonly #root: string
  /** That, and where they went before `cluster.workspace` was changed. */
  readonly #roots: string[]

  constructor(project: Project, { postgres, workspace, name }: ClusterSettings) {
    // Each cluster has its own, as retention takes a session that it does not know for one that has gone.
    const shared = join(sharedFolderOf(project), name)
    this.#project = project
    this.#shares = postgres !== undefined && workspace === 'shared'
    this.#root = this.#shares ? shared : project.instance
    this.#roots = postgres === undefined ? [project.instance] : [project.instance, shared]
  }

  /** Keeps what is shared out of the project's repository. */
  async prepare(): Promise<void> {
    const ignore = join(sharedFolderOf(this.#project), '.gitignore')
    if (!this.#shares || existsSync(ignore)) return
    await makeFolder(this.#root, 0o700)
    // A bare `*` would also hide a workspace's files from a search inside it.
    await writeFile(ignore, '/*\n')
  }

  /** A folder stays where it was made: transcripts and git know its path. */
  folderOf(kind: Kind, id: string): string {
    const former = this.#roots.find((it) => it !== this.#root && existsSync(join(it, kind, id)))
    return join(former ?? this.#root, kind, id)
  }

  /** The ids that have a folder. */
  async list(kind: Kind): Promise<string[]> {
    const lists = this.#roots.map((root) => readdir(join(root, kind)).catch(() => []))
    return (await Promise.all(lists)).flat()
  }
}
