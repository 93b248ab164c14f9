// `${VAR}` and `${VAR:-default}` in settings. `$${VAR}` stands for the text `${VAR}` itself.
import { isObject, type KeyPath } from './json.ts'

const REFERENCE = /\$(\$?)\{([A-Za-z_]\w*)(?::-([^}]{0,4096}))?\}/g

/** What stands in for a variable that is not set, unless it throws. */
type Unset = (name: string, path: KeyPath) => string

export function variablesIn(text: string): string[] {
  return [...text.matchAll(REFERENCE)].flatMap(([, escaped, name]) =>
    escaped || !name ? [] : name,
  )
}

/** `constructor` is a name like any other. */
export function valueOf(name: string, env: NodeJS.ProcessEnv): string | undefined {
  return Object.hasOwn(env, name) ? env[name] : undefined
}

/** Expands every string in a value once, but for those under a path that `skip` picks. */
export function expand<T>(
  value: T,
  env: NodeJS.ProcessEnv,
  unset: Unset,
  skip: (path: KeyPath) => boolean = () => false,
): T {
  function inText(text: string, path: KeyPath): string {
    return text.replace(REFERENCE, (whole, escaped: string, name: string, standard?: string) => {
      if (escaped) return whole.slice(1)
      const set = valueOf(name, env)
      return standard === undefined ? (set ?? unset(name, path)) : set || standard
    })
  }
  function inValue(it: unknown, path: KeyPath): unknown {
    if (skip(path)) return it
    if (typeof it === 'string') return inText(it, path)
    if (Array.isArray(it)) return it.map((item, index) => inValue(item, [...path, index]))
    if (!isObject(it)) return it
    return Object.fromEntries(
      Object.entries(it).map(([key, member]) => [key, inValue(member, [...path, key])]),
    )
  }
  return inValue(value, []) as T
}

/** Expands the variables that are set, and leaves the others as they were written. */
export function expandKnown(text: string, env: NodeJS.ProcessEnv): string {
  return expand(text, env, (name) => `\${${name}}`)
}

/** The way to write a text so that it expands to itself. */
export function literal(text: string): string {
  return text.replace(REFERENCE, '$$$&')
}
