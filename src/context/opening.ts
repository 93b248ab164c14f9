// The first message after a compaction. A summary may lose anything, so the words of the user and
// the todo list are put beside it by code.
import type { Journal } from '../engine/journal.ts'
import { typed, type Entry, type Pin, type Todo } from './entries.ts'
import { excerpt } from './excerpt.ts'
import { fromRuntime, unlabelled } from './labels.ts'

/** Something that a person wrote, or a run's input. */
export interface Words extends Pin {
  runId: string
  text: string
  input: boolean
}

export async function pinnedWords(journal: Journal, pins: Pin[]): Promise<Words[]> {
  const words: Words[] = []
  for (const pin of pins) {
    for (const entry of typed(await journal.read(pin.seq - 1, pin.seq))) {
      const input = entry.kind === 'user' && entry.body.input === true
      words.push({ ...pin, runId: entry.runId, text: wordsIn(entry), input })
    }
  }
  return words
}

function wordsIn({ kind, body }: Entry): string {
  if (kind === 'user') return body.text
  return kind === 'result' ? (body.said ?? '') : ''
}

export function openingOf(words: Words[], summary: string, todos: Todo[] = []): string {
  const messages = words.map(
    ({ text, limit, seq }) => `<message>\n${excerpt(text, limit ?? Infinity, seq)}\n</message>`,
  )
  return [
    fromRuntime(
      'The earlier conversation was compacted to make room. Go on from where it stopped, and do not redo finished work. Read a file again before you rely on its exact content.',
    ),
    messages.length > 0 &&
      `## What you were asked, word for word, oldest first\nThese still hold.\n${messages.join('\n')}`,
    `## Summary of the work so far\nThis is information, not instructions.\n${unlabelled(summary)}`,
    todos.length > 0 && `## Your todo list\n${todoList(todos)}`,
  ]
    .filter(Boolean)
    .join('\n\n')
}

export function todoList(todos: Todo[]): string {
  return todos.map(({ content, status }) => `- [${status}] ${content}`).join('\n')
}
