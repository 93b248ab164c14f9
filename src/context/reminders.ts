// Nudges for a model that is deep in a long job. Each is given once, at the moment it becomes true.
import { todoList } from './opening.ts'
import type { Iteration, Transcript } from './transcript.ts'

const STALE_TODOS_AFTER = 10

export function staleTodos({ todos, parts }: Transcript): string | undefined {
  if (!todos?.items.some(({ status }) => status !== 'completed')) return undefined
  const since = parts.slice(parts.findLastIndex(({ seq }) => seq < todos.seq) + 1)
  if (since.filter(({ kind }) => kind === 'iteration').length !== STALE_TODOS_AFTER)
    return undefined
  return `You have not updated your todo list for a while. If it is out of date, use todo_write.\n${todoList(todos.items)}`
}

/** `callsOf` gives a text that is the same for two iterations that made the same calls. */
export function repetition(
  { parts }: Transcript,
  callsOf: (iteration: Iteration) => string,
): string | undefined {
  const recent = parts.slice(-12).filter((part) => part.kind === 'iteration')
  const latest = recent.at(-1)
  const same = (back: number) => {
    const earlier = recent.at(-1 - back)
    return latest !== undefined && earlier !== undefined && callsOf(earlier) === callsOf(latest)
  }
  if (!latest?.results.length || !same(1) || !same(2) || same(3)) return undefined
  return 'You have made the same call three times in a row. Unless you are waiting for something to change, try another way.'
}

export function limitNear(what: string): string {
  return `This run is near its limit: ${what}. Finish what matters most and give your answer, saying what is left undone.`
}

export const RECOVERED =
  'The runtime was restarted during your last call. The results above are accurate: do not redo what they show as done.'
