// The folder through which a command's wrapper and any server, now or later, talk.
//
//   claim    who runs the command. Made once, atomically, and on disk before the command starts
//   command  its text, which may be too long for an argument
//   output   stdout and stderr as they came
//   exit     how it ended. Appears whole, and only when `output` is complete and on disk
import { randomUUID } from 'node:crypto'
import { link, readdir, readFile, rename, rm } from 'node:fs/promises'
import { join } from 'node:path'
import { makeFolder, syncFolder, writeSynced } from '../../definitions/durable.ts'
import { ifMissing } from '../files/paths.ts'
import { isAlive, type Identity } from './processes.ts'

/** What a wrapper is told. It comes through a pipe, so that the environment stays off the disk. */
export interface Job {
  command: string
  timeoutSeconds: number
  workspace: string
  env: Record<string, string>
}

export interface Runner {
  wrapper: Identity
  shell: Identity
}

/** A cancel that comes first takes the claim itself, which leaves none for a wrapper. */
export type Claim = Runner | 'cancelled'

export interface Exit {
  code: number | null
  signal: string | null
  /** Why the wrapper ended the command, if it did, as a sentence for the model. */
  stopped?: string
}

export class Spool {
  readonly folder: string
  readonly command: string
  readonly output: string
  readonly #claim: string
  readonly #exit: string

  constructor(folder: string) {
    this.folder = folder
    this.command = join(folder, 'command')
    this.output = join(folder, 'output')
    this.#claim = join(folder, 'claim')
    this.#exit = join(folder, 'exit')
  }

  create(): Promise<void> {
    return makeFolder(this.folder, 0o700)
  }

  /** True for exactly one caller. Unlike a rename, a link fails if the name is taken. */
  async claim(claim: Claim): Promise<boolean> {
    const draft = `${this.#claim}.${randomUUID()}`
    try {
      await writeSynced(draft, JSON.stringify(claim))
      await link(draft, this.#claim)
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code === 'EEXIST') return false
      throw error
    } finally {
      await rm(draft, { force: true })
    }
    await syncFolder(this.folder)
    return true
  }

  async publish(exit: Exit): Promise<void> {
    const draft = `${this.#exit}.draft`
    await writeSynced(draft, JSON.stringify(exit))
    await rename(draft, this.#exit)
  }

  readClaim(): Promise<Claim | undefined> {
    return readJson<Claim>(this.#claim)
  }

  readExit(): Promise<Exit | undefined> {
    return readJson<Exit>(this.#exit)
  }

  async readOutput(): Promise<string> {
    return (await readFile(this.output, 'utf8').catch(ifMissing)) ?? ''
  }
}

/** The shells that still run, of all the spools in a folder. */
export async function shellsIn(folder: string): Promise<Identity[]> {
  const entries = (await readdir(folder, { withFileTypes: true }).catch(ifMissing)) ?? []
  const shells: Identity[] = []
  for (const { name } of entries.filter((entry) => entry.isDirectory())) {
    const claim = await new Spool(join(folder, name)).readClaim()
    if (typeof claim === 'object' && isAlive(claim.shell)) shells.push(claim.shell)
  }
  return shells
}

async function readJson<T>(path: string): Promise<T | undefined> {
  const text = await readFile(path, 'utf8').catch(ifMissing)
  return text === undefined ? undefined : (JSON.parse(text) as T)
}
