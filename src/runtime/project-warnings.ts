// Mistakes that no one agent is to blame for. Each loads without an error, and then does nothing.
import { readdirSync } from 'node:fs'
import { join } from 'node:path'
import { namesInMatcher } from '../definitions/hooks.ts'
import { hasDefinitions, isFolder } from '../definitions/project.ts'
import type { Services } from '../steps/services.ts'
import { deadRules, toolNames, unknownName } from './warnings.ts'

export function warningsAboutProject(services: Services): string[] {
  const { catalog } = services
  const { project } = catalog
  const { permissions, hooks } = catalog.settings()
  const tools = toolNames(services)
  const hooked = Object.values(hooks)
    .flat()
    // Claude Code has tools that we do not, and a hook written for it may name them.
    .filter((group) => group.hooks.some(({ dialect }) => dialect === undefined))
    .flatMap(({ matcher }) => namesInMatcher(matcher) ?? [])
    .filter((name) => !name.startsWith('mcp__') && !tools.includes(name))
  return [
    ...deadRules(services, permissions),
    ...hooked.map(
      (name) => `A hook's matcher matches nothing. ${unknownName('tool', name, tools)}`,
    ),
    ...(hasDefinitions(project) ? unreadFiles(project.folder) : []),
  ]
}

/** What people call a file by mistake, and what it has to be called. */
const MISNOMERS: [RegExp, string][] = [
  [/^(settings?|config)\.(json[c5]?|ya?ml)(\.txt)?$/i, 'settings.json'],
  [/^settings?[._-]local\.(json[c5]?|ya?ml)(\.txt)?$/i, 'settings.local.json'],
  [/^(agents?|claude)\.md$/i, 'AGENT.md'],
]

function unreadFiles(folder: string): string[] {
  const advice = (file: string, meant: string) =>
    `${join(folder, file)} is not read. Did you mean ${meant}?`
  const misnamed = readdirSync(folder).flatMap((name) => {
    const [, meant = name] = MISNOMERS.find(([pattern]) => pattern.test(name)) ?? []
    return meant === name ? [] : advice(name, meant)
  })
  const loose = Object.entries({ agents: 'AGENT.md', skills: 'SKILL.md' }).flatMap(([kind, main]) =>
    (isFolder(join(folder, kind)) ? readdirSync(join(folder, kind)) : [])
      .filter((name) => name.endsWith('.md') && !/^readme\./i.test(name))
      .map((name) => advice(join(kind, name), join(kind, name.slice(0, -3), main))),
  )
  return [...misnamed, ...loose]
}
