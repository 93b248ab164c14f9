// Finds skills in their folders.
import { basename, join } from 'node:path'
import { DefinitionError } from './error.ts'
import { FrontMatter } from './front-matter.ts'
import { missingFile } from './named-folders.ts'
import type { Reader } from './reader.ts'
import { type Skill, SKILL_FILE, skillOf } from './skill.ts'

export interface Skills {
  skills: Skill[]
  /** A broken skill still holds its name, so that another of that name is not used in its place. */
  problems: { name: string; error: string }[]
}

/** The skills of one agent's folder or definitions folder. */
export function readSkills(reader: Reader, owner: string): Skills {
  const found: Skills = { skills: [], problems: [] }
  for (const folder of reader.folders(join(owner, 'skills'))) {
    try {
      const file = join(folder, SKILL_FILE)
      const text = reader.text(file)
      if (text === undefined) throw missingFile(reader, folder, SKILL_FILE)
      found.skills.push(skillOf(new FrontMatter(text, file), folder, file))
    } catch (error) {
      if (!(error instanceof DefinitionError)) throw error
      found.problems.push({ name: basename(folder), error: error.message })
    }
  }
  return found
}

/** Of two with one name, the one in the earlier layer wins. The order is the same on any machine. */
export function resolveSkills(layers: Skills[]): Skills {
  const named = new Map<string, Skill | Skills['problems'][number]>()
  for (const { skills, problems } of layers.toReversed()) {
    for (const entry of [...skills, ...problems]) named.set(entry.name, entry)
  }
  const sorted = [...named.values()].sort((a, b) => (a.name < b.name ? -1 : 1))
  return {
    skills: sorted.filter((entry) => 'body' in entry),
    problems: sorted.filter((entry) => 'error' in entry),
  }
}
