import { isObject } from './json.ts'

/** Lays one value over another: objects key by key, and anything else in place of what was. */
export function merge<T>(lower: T, upper: T, lists: 'replace' | 'add' = 'replace'): T {
  if (upper === undefined) return lower
  if (lists === 'add' && Array.isArray(lower) && Array.isArray(upper)) {
    return lower.concat(upper) as T
  }
  if (!isObject(lower) || !isObject(upper)) return upper

  const members = new Map(Object.entries(lower))
  for (const [key, value] of Object.entries(upper)) {
    members.set(key, merge(members.get(key), value, lists))
  }
  return Object.fromEntries(members) as T
}
