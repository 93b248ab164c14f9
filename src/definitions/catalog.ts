// The definitions of one project, as they are on disk now.
//
// Every method is synchronous and cheap enough to call on each iteration: it costs a `stat` for
// each file that its answer came from, at most once in a turn of the event loop, and returns the
// very same object until one of them changes.
// Answers are shared, so callers must not change them.
import { join } from 'node:path'
import { LRUCache } from 'lru-cache'
import type { Agent, ListedAgent } from './agent.ts'
import { listAgents, readAgent, readChecklist, type Source } from './agents.ts'
import { credentialsIn, credentialsInEnvironment } from './credentials.ts'
import { type CustomTools, readCustomTools } from './custom-tool.ts'
import { Disk } from './disk.ts'
import { isObject } from './json.ts'
import { type Model, readAuthModels, resolveModel } from './model.ts'
import { isHome, type Project } from './project.ts'
import { Reader } from './reader.ts'
import {
  checkLayer,
  mergeSettings,
  modelsOf,
  readSettings,
  type Settings,
  type SettingsLayer,
} from './settings.ts'
import { readSkills, resolveSkills, type Skills } from './skills.ts'
import { ThisTurn } from './this-turn.ts'
import { assertTrusted, isTrusted } from './trust.ts'

export class Catalog {
  readonly project: Project
  readonly #flags: SettingsLayer
  readonly #sources: Source[]
  readonly #disk = new Disk()
  readonly #answers = new LRUCache<string, { reader: Reader; value: unknown }>({ max: 4000 })
  #credentials: string[] = []

  readonly #turn: Pick<ThisTurn, 'once'>
  /** Many answers come from the same files. */
  readonly #look = {
    snapshot: (path: string) => this.#turn.once(path, () => this.#disk.snapshot(path)),
  }

  /** `exact` is for a caller that changes files and asks again without ever yielding. */
  constructor(project: Project, flags: SettingsLayer = {}, { exact = false } = {}) {
    this.#turn = exact ? { once: (_, ask) => ask() } : new ThisTurn()
    this.project = project
    this.#flags = flags
    this.#sources = [{ kind: 'home', folder: project.home }]
    if (!isHome(project)) this.#sources.unshift({ kind: 'project', folder: project.folder })
  }

  settings(): Settings {
    return this.#trusted('settings', (reader) => mergeSettings(this.#layers(reader), this.project))
  }

  /** `name` is a key of `models`, a role (`compact`, `title`), or an id at main's endpoint. */
  model(name = 'main'): Model {
    return this.#trusted(`model ${name}`, (reader) => {
      const auth = authFiles(this.#sources).map((file) => readAuthModels(reader, file))
      return resolveModel(name, [...auth, ...this.#layers(reader).map(modelsOf)], this.project)
    })
  }

  agent(name: string): Agent {
    return this.#trusted(`agent ${name}`, (reader) => {
      const agent = readAgent(reader, this.#sources, name)
      this.#learnFrom(agent)
      return agent
    })
  }

  /** The project's, then the home folder's, then the built-in ones. */
  agents(): ListedAgent[] {
    return this.#trusted('agents', (reader) => {
      const listed = listAgents(reader, this.#sources)
      for (const it of listed) if ('agent' in it) this.#learnFrom(it.agent)
      return listed
    })
  }

  /** Whether an agent that does not load was meant to be a daemon, as far as can be made out. */
  mentionsDaemon(name: string): boolean {
    return this.#trusted(`daemon ${name}`, (reader) =>
      this.#sources.some(({ folder }) => {
        const written = reader.salvage(join(folder, 'agents', name, 'agent.json'))
        const daemon = isObject(written) && isObject(written.modes) && written.modes.daemon
        return isObject(daemon) && daemon.enabled !== false
      }),
    )
  }

  checklist(agent: Agent): { path: string; text: string | undefined } {
    const key = `checklist ${agent.name} ${agent.folder} ${agent.daemon?.heartbeatFile}`
    return this.#trusted(key, (reader) => readChecklist(reader, this.project, agent))
  }

  customTools(agentFolder: string): CustomTools {
    return this.#trusted(`tools ${agentFolder}`, (reader) =>
      readCustomTools(reader, this.#foldersOf(agentFolder)),
    )
  }

  skills(agentFolder: string): Skills {
    return this.#trusted(`skills ${agentFolder}`, (whole) => {
      // Each folder is an answer of its own, so that all agents share one reading of the project's.
      const layers = this.#foldersOf(agentFolder).map((folder) =>
        this.#remembered(`own-skills ${folder}`, (reader) => readSkills(reader, folder), whole),
      )
      return resolveSkills(layers)
    })
  }

  /**
   * Every secret that has been configured since this catalog was made: a key that was replaced
   * may still work. It never throws, as secrets must be kept most of all while errors are logged.
   */
  credentials(): string[] {
    this.#turn.once('credentials', () => this.#readCredentials())
    return this.#credentials
  }

  /** A provider's variables and a webhook's headers may be credentials too. */
  #learnFrom({ provider, daemon }: Agent): void {
    this.#learn(credentialsIn({ provider, alerts: daemon?.alerts }, this.project.env))
  }

  #learn(found: string[]): void {
    const fresh = [...new Set(found)].filter((it) => !this.#credentials.includes(it))
    if (fresh.length > 0) this.#credentials = [...this.#credentials, ...fresh]
  }

  #readCredentials(): void {
    const { env } = this.project
    const trusted = isTrusted(this.project)
    this.#remembered(`credentials ${trusted}`, (reader) => {
      const sources = this.#sources.filter(({ kind }) => trusted || kind === 'home')
      const files = [...settingsFiles(sources), ...authFiles(sources)]
      const documents = [...files.map((file) => reader.salvage(file)), this.#flags]
      this.#learn([
        ...credentialsInEnvironment(env),
        ...documents.flatMap((it) => credentialsIn(it, env)),
      ])
    })
  }

  #foldersOf(agentFolder: string): string[] {
    return [agentFolder, ...this.#sources.map(({ folder }) => folder)]
  }

  #layers(reader: Reader): SettingsLayer[] {
    const files = settingsFiles(this.#sources)
    // A flag that was not given may be there as `undefined`, which JSON leaves out.
    const flags = checkLayer(JSON.parse(JSON.stringify(this.#flags)), 'the command line')
    return [...files.map((file) => readSettings(reader, file, this.project.env)), flags]
  }

  #trusted<T>(key: string, read: (reader: Reader) => T): T {
    return this.#turn.once(key, () => {
      this.#turn.once('trust', () => assertTrusted(this.project))
      return this.#remembered(key, (reader) => {
        const value = read(reader)
        // The project's folder may have appeared between the first check and the reading.
        assertTrusted(this.project)
        return value
      })
    })
  }

  /** `whole` reads for a larger answer that this one is part of. */
  #remembered<T>(key: string, read: (reader: Reader) => T, whole?: Reader): T {
    let answer = this.#answers.get(key)
    if (!answer?.reader.isCurrent()) {
      const reader = new Reader(this.#look)
      answer = { reader, value: read(reader) }
      this.#answers.set(key, answer)
    }
    whole?.dependOn(answer.reader)
    return answer.value as T
  }
}

/** From the lowest layer to the highest. */
function settingsFiles(sources: Source[]): string[] {
  return sources.toReversed().flatMap(({ kind, folder }) => {
    const names = kind === 'home' ? ['settings.json'] : ['settings.json', 'settings.local.json']
    return names.map((name) => join(folder, name))
  })
}

function authFiles(sources: Source[]): string[] {
  return sources.toReversed().map(({ folder }) => join(folder, 'auth.json'))
}
