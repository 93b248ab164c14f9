// Skills with their supporting files, and commands as skills.
import { basename, dirname, join, relative, sep } from 'node:path'
import { stringify } from 'yaml'
import { brand } from '../brand.ts'
import { invalid } from '../error.ts'
import type { FrontMatter } from '../front-matter.ts'
import { SKILL_FILE, skillOf } from '../skill.ts'
import { agentCalled, skipModel } from './agents.ts'
import { Names } from './names.ts'
import type { PermissionConverter } from './permissions.ts'
import type { Source } from './source.ts'

export interface PlannedSkill {
  name: string
  /** Its SKILL.md. */
  text: string
  /** `from` is absolute, and `to` is relative to the new folder. */
  files: { from: string; to: string }[]
}

const SKILLS = '.claude/skills'
const COMMANDS = '.claude/commands'

const CONVERTED = [
  'name',
  'description',
  'when_to_use',
  'argument-hint',
  'allowed-tools',
  'disable-model-invocation',
  'user-invocable',
  'context',
  'agent',
  'model',
]
/** These change nothing, but belong to the work. */
const CREDITS = ['license', 'compatibility', 'metadata', 'version', 'author']

export function convertSkills(source: Source, permissions: PermissionConverter): PlannedSkill[] {
  const names = new Names()
  /** Theirs may be nested and ours are not, so a name that is taken gets its folders in front. */
  function claim(file: string, path: string): string {
    const name = names.claim(basename(path), path)
    if (name === undefined) throw invalid(file, 'its name is taken by another skill')
    return name
  }

  const files = source.files(SKILLS)
  const manifests = files.filter(isManifest).toSorted(byDepth)
  const skills = manifests.flatMap((file) => {
    const folder = dirname(file)
    const own = files.filter((it) => it !== file && it.startsWith(folder + sep))
    const planned = source.attempt(file, () => {
      const name = claim(file, relative(SKILLS, folder))
      // The copy is to work on when the original has gone.
      const moved = (text: string) =>
        text.replaceAll(`${folder}/`, () => `${brand.folder}/skills/${name}/`)
      const copies = own.map((it) => ({ from: join(source.root, it), to: relative(folder, it) }))
      return { name, text: moved(convertPage(source, permissions, file, name)), files: copies }
    })
    return planned ?? []
  })
  for (const file of files) {
    const owned = manifests.some((manifest) => file.startsWith(dirname(manifest) + sep))
    if (!owned) source.skip(file, `belongs to no folder with a ${SKILL_FILE}`)
  }

  const commands = source.markdown(COMMANDS).flatMap((file) => {
    const planned = source.attempt(file, () => {
      const name = claim(file, relative(COMMANDS, file).slice(0, -'.md'.length))
      return { name, text: convertPage(source, permissions, file, name), files: [] }
    })
    return planned ?? []
  })
  return [...skills, ...commands]
}

function isManifest(file: string): boolean {
  return basename(file).toLowerCase() === SKILL_FILE.toLowerCase() && dirname(file) !== SKILLS
}

function byDepth(a: string, b: string): number {
  return a.split(sep).length - b.split(sep).length
}

function convertPage(
  source: Source,
  permissions: PermissionConverter,
  file: string,
  name: string,
): string {
  const page = source.page(file)
  const skill = skillOf(page, name, file)
  const allowed = permissions.allows(file, page.list('allowed-tools'))
  noteLosses(source, page, file)
  const header = {
    name,
    description: skill.description,
    'argument-hint': skill.argumentHint,
    'allowed-tools': allowed.length > 0 ? allowed : undefined,
    'disable-model-invocation': skill.modelInvocable ? undefined : true,
    'user-invocable': skill.userInvocable ? undefined : false,
    context: skill.fork ? 'fork' : undefined,
    // Without a name, a fork is the agent itself, which is the nearest to their all-rounder.
    agent: !skill.agent || skill.agent === 'general-purpose' ? undefined : agentCalled(skill.agent),
    ...Object.fromEntries(CREDITS.map((key) => [key, page.value(key) ?? page.text(key)])),
  }
  return `---\n${stringify(header, { lineWidth: 0 })}---\n\n${skill.body}\n`
}

function noteLosses(source: Source, page: FrontMatter, file: string): void {
  skipModel(source, page, file)
  const context = page.text('context')?.toLowerCase() ?? 'fork'
  const others = page.otherKeys([...CONVERTED, ...CREDITS])
  for (const key of context === 'fork' ? others : ['context', ...others]) {
    source.skip(`${file}: ${key}`, 'has no equivalent')
  }
}
