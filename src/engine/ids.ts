import { monotonicFactory } from 'ulid'
import type { Clock } from './clock.ts'

/** Ids sort in the order in which they were made, which is what lists and queues go by. */
export type Ids = (prefix: string) => string

export function sortableIds(clock: Clock, random?: () => number): Ids {
  const ulid = monotonicFactory(random)
  return (prefix) => `${prefix}_${ulid(clock.now()).toLowerCase()}`
}
