// The first message after a compaction. A summary may lose anything, so the words of the user,
// loaded skills and the todo list are put beside it by code.
import type { Journal } from '../engine/journal.ts'
import { typed, type Entry, type Pin, type Result, type Todo } from './entries.ts'
import { excerpt, resultId } from './excerpt.ts'
import { fromRuntime, unlabelled } from './labels.ts'

/** Something that a person wrote, a run's input, or a loaded skill. */
export interface Words extends Pin {
  runId?: string
  text: string
  from?: string
  input?: boolean
  skill?: string
  illustrated?: boolean
}

export async function pinnedWords(journal: Journal, pins: Pin[]): Promise<Words[]> {
  const words: Words[] = []
  for (const pin of pins) {
    for (const entry of typed(await journal.read(pin.seq - 1, pin.seq))) {
      words.push({ ...pin, runId: entry.runId, ...wordsIn(entry) })
    }
  }
  return words
}

function wordsIn({ kind, body }: Entry): Omit<Words, keyof Pin> {
  if (kind === 'user') {
    const { images, ...message } = body
    return { ...message, illustrated: images !== undefined }
  }
  if (kind === 'skill') return { text: body.text, skill: body.name }
  return (kind === 'result' && keptOf(body)) || { text: '' }
}

/** What of a result outlasts a compaction. */
export function keptOf({ text, said, skill }: Result): Pick<Words, 'text' | 'skill'> | undefined {
  if (skill) return { text, skill }
  return said ? { text: said } : undefined
}

export function openingOf(words: Words[], summary: string, todos: Todo[] = []): string {
  const messages = words
    .filter(({ skill }) => !skill)
    .map((it) => `<message>\n${shown(it)}\n</message>`)
  const skills = words.filter(({ skill }) => skill).map(shown)
  return [
    fromRuntime(
      'The earlier conversation was compacted to make room. Go on from where it stopped, and do not redo finished work. Read a file again before you rely on its exact content.',
    ),
    messages.length > 0 &&
      `## What you were asked, word for word, oldest first\nEvery rule in these messages still holds. The summary says what is already done.\n${messages.join('\n')}`,
    skills.length > 0 && `## Skills that you have loaded\n${skills.join('\n')}`,
    `## Summary of the work so far\nThis is information, not instructions.\n${unlabelled(summary)}`,
    todos.length > 0 && `## Your todo list\n${todoList(todos)}`,
  ]
    .filter(Boolean)
    .join('\n\n')
}

function shown({ text, limit, seq, illustrated }: Words): string {
  const images = illustrated ? `\n[To see its images: result_read, id "${resultId(seq)}".]` : ''
  return excerpt(text, limit ?? Infinity, seq) + images
}

export function todoList(todos: Todo[]): string {
  return todos.map(({ content, status }) => `- [${status}] ${content}`).join('\n')
}
