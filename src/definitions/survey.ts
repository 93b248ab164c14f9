// What trusting a project would let in, for a person to look over. Nothing is run or expanded.
// It goes by the shape of values rather than by the schemas, so a mistake in a file hides nothing.
import { join, relative } from 'node:path'
import { messageOf } from './error.ts'
import { isObject, keyName, type KeyPath, walk } from './json.ts'
import { hasDefinitions, type Project } from './project.ts'
import { Reader } from './reader.ts'
import { commandsIn } from './skill-text.ts'
import { readSkills } from './skills.ts'
import { variablesIn } from './variables.ts'

export interface SurveySection {
  title: string
  items: string[]
}

const TITLES = {
  command: 'Commands that it runs',
  code: 'Code that it loads',
  url: 'URLs that it contacts',
  variable: 'Environment variables that it reads',
  allow: 'Calls that it allows without asking',
  server: 'Changes to the server and its storage',
  broken: 'Files that could not be read in full',
}

type Finding = [kind: keyof typeof TITLES, text: string]

/** Only the sections that have something in them. Every item is one line, safe on a terminal. */
export function survey(project: Project): SurveySection[] {
  const findings = hasDefinitions(project) ? [...inProject(project)] : []
  return Object.entries(TITLES).flatMap(([wanted, title]) => {
    const texts = findings.filter(([kind]) => kind === wanted).map(([, text]) => visible(text))
    return texts.length > 0 ? [{ title, items: [...new Set(texts)] }] : []
  })
}

function* inProject({ root, folder }: Project): Generator<Finding> {
  const reader = new Reader()
  const broken: Finding[] = []
  function attempt<T>(read: () => T): T | undefined {
    try {
      return read()
    } catch (error) {
      broken.push(['broken', messageOf(error)])
      return undefined
    }
  }
  const foldersIn = (parent: string) => attempt(() => reader.folders(parent)) ?? []

  const agents = foldersIn(join(folder, 'agents'))
  const files = [
    ...['settings.json', 'settings.local.json', 'auth.json'].map((name) => join(folder, name)),
    ...agents.map((agent) => join(agent, 'agent.json')),
  ]
  for (const file of files) {
    for (const [value, path] of walk(attempt(() => reader.json(file)) ?? reader.salvage(file))) {
      for (const [kind, text] of inValue(value, path)) {
        yield [kind, `${text}  (${relative(folder, file)})`]
      }
    }
  }
  for (const tool of [folder, ...agents].flatMap((owner) => foldersIn(join(owner, 'tools')))) {
    yield ['code', relative(root, join(tool, 'index.js'))]
  }
  for (const owner of [folder, ...agents]) {
    const { skills = [], problems = [] } = attempt(() => readSkills(reader, owner)) ?? {}
    for (const skill of skills) {
      const place = relative(folder, skill.folder)
      for (const command of commandsIn(skill.body)) yield ['command', `${command}  (${place})`]
      for (const rule of skill.allowedTools) yield ['allow', `${rule}  (${place})`]
    }
    for (const { error } of problems) broken.push(['broken', error])
  }
  yield* broken
}

function* inValue(value: unknown, path: KeyPath): Generator<Finding> {
  const key = String(path.at(-1))
  if (isObject(value) && typeof value.command === 'string') {
    const assignments = Object.entries(isObject(value.env) ? value.env : {})
    const words = [
      ...assignments.map((pair) => pair.map(asText).join('=')),
      value.command,
      value.args ?? [],
    ]
    yield ['command', words.flat().map(asText).join(' ')]
  }
  if (keyName(path) === 'ably.enabled' && value === true) {
    yield ['server', 'ably.enabled: opens the whole API on an Ably channel']
  }
  if (typeof value !== 'string') return

  for (const name of variablesIn(value)) yield ['variable', name]
  if (key === 'precheck' || (key === 'provider' && path.length === 1)) yield ['command', value]
  else if (path.at(-2) === 'allow') yield ['allow', value]
  else if (path[0] === 'server' || path[0] === 'storage') {
    yield ['server', `${keyName(path)}: ${key === 'secret' ? 'chosen by the project' : value}`]
  } else if (key !== '$schema' && (/url$|endpoint$/i.test(key) || /^\w+:\/\//.test(value))) {
    yield ['url', value]
  }
}

function asText(value: unknown): string {
  return typeof value === 'string' ? value : JSON.stringify(value)
}

/** Control and direction characters could make a terminal show one command in place of another. */
function visible(text: string): string {
  return text.replace(/[\p{Cc}\p{Cf}\p{Zl}\p{Zp}]/gu, (character) =>
    character === '\n' ? '\\n' : `\\u{${character.codePointAt(0)?.toString(16)}}`,
  )
}
