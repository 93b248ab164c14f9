// From the names that models and people choose to the names of files.
import { MemoryError } from './error.ts'

/** `global` is the project's memory, which all of its agents share. */
export type Scope = 'agent' | 'global'

export interface Owner {
  agent: string
  scope: Scope
}

/** The topic whose file is always in the prompt. */
export const MAIN = 'MEMORY'

const MAX_TOPIC_LENGTH = 60

/** Escaped rather than simplified, so that two agents never share a folder. */
export function folderOf({ agent, scope }: Owner): string {
  if (scope === 'global') return ''
  const escape = (character: string) => `%${character.charCodeAt(0).toString(16).padStart(2, '0')}`
  return `agents/${agent.replace(/^\.|[%/\\\p{Cc}]/gu, escape)}`
}

/** The topics that a folder's files stand for, in an order that no locale changes. */
export function topicsOf(fileNames: string[]): string[] {
  return fileNames
    .filter((name) => /^[^.].*\.md$/.test(name))
    .map((name) => name.slice(0, -'.md'.length))
    // Where case is ignored, `memory.md` is the main file under another name.
    .filter((topic) => topic.toUpperCase() !== MAIN)
    .sort()
}

/** The existing topic that `name` means, however it is spelled, else a safe new one. */
export function topicFor(name: string | undefined, existing: string[]): string {
  if (!name?.trim()) return MAIN
  const bare = name.trim().replace(/\.md$/i, '')
  if (existing.includes(bare)) return bare
  const slug = slugOf(bare)
  if (slug === slugOf(MAIN)) return MAIN
  if (slug === '' || slug.length > MAX_TOPIC_LENGTH) {
    throw new MemoryError(
      `A topic is a name of up to ${MAX_TOPIC_LENGTH} letters and digits, such as "build-notes".`,
    )
  }
  return existing.find((topic) => slugOf(topic) === slug) ?? slug
}

function slugOf(name: string): string {
  const words = name
    .normalize('NFKC')
    .toLowerCase()
    .match(/[\p{L}\p{N}][\p{L}\p{M}\p{N}+#]*/gu)
  return words?.join('-') ?? ''
}
