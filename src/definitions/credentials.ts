// Finds the secrets in a settings or auth document. It goes by the names of keys rather than by
// the schema, so that a file with a mistake in it still has its secrets kept.
import { unescape } from 'node:querystring'
import { variable } from './brand.ts'
import { type KeyPath, walk } from './json.ts'
import { expandKnown, valueOf, variablesIn } from './variables.ts'

const SECRET_KEY = /^(api[_-]?key|key|token|secret|password)$/i
/** For names that others choose: of headers, query parameters and variables. */
const SECRET_NAME = /auth|key|token|secret|passw|cookie|credential|sig(nature)?$|(^|_)pat$/i
/** A variable or an option such as TOKEN_FILE says where a secret is, and is not one. */
const PLACE_NAME = /[_-](file|path|dir|url|uri|sock)$/i

export function credentialsInEnvironment(env: NodeJS.ProcessEnv): string[] {
  return tidy([
    env.OPENAI_API_KEY,
    env.ABLY_API_KEY,
    env[variable('SECRET')],
    ...inUrl(env.OPENAI_BASE_URL ?? ''),
  ])
}

export function credentialsIn(document: unknown, env: NodeJS.ProcessEnv): string[] {
  const found: (string | undefined)[] = []
  for (const [written, path] of walk(document)) {
    if (Array.isArray(written) && path.at(-1) === 'args') found.push(...inArguments(written, env))
    if (typeof written !== 'string' || path[0] === 'hooks') continue
    const text = expandKnown(written, env)
    const variables = variablesIn(written)

    // A webhook's address is often all that it takes to post there.
    const isAddress = path[0] === 'alerts' && /^\$\{\w+\}$/.test(written) && path.at(-1) === 'url'
    if (isAddress) found.push(...variables.map((it) => env[it]))
    if (holdsSecret(path)) {
      found.push(...variables.map((it) => valueOf(it, env)))
      // A reference to a variable that is not set is no secret, and error messages must show it.
      if (variablesIn(text).length > 0 && variables.length > 0) continue
      found.push(text, /^(?:Bearer|Basic|Token) (.+)/i.exec(text)?.[1])
    } else {
      found.push(...variables.filter((it) => SECRET_NAME.test(it)).map((it) => valueOf(it, env)))
      found.push(...inUrl(text))
    }
  }
  return tidy(found)
}

function holdsSecret(path: KeyPath): boolean {
  const name = String(path.at(-1))
  if (path.at(-2) === 'env') return SECRET_NAME.test(name) && !PLACE_NAME.test(name)
  return (path.at(-2) === 'headers' ? SECRET_NAME : SECRET_KEY).test(name)
}

/** Reads `--token x`, `--token=x`, `TOKEN=x` and `Authorization: x` as the variables they amount to. */
function inArguments(args: unknown[], env: NodeJS.ProcessEnv): string[] {
  const words = args.map((arg) => (typeof arg === 'string' ? arg : JSON.stringify(arg)))
  return words.flatMap((word, index) => {
    const [, name, value = words[index + 1]] =
      /^([\w-]+)(?:=|:(?!\/\/) *)(.*)$/s.exec(word) ?? /^(--[\w-]+)$/.exec(word) ?? []
    if (name === undefined || value === undefined || value.startsWith('--')) return []
    return credentialsIn({ env: { [name]: value } }, env)
  })
}

function inUrl(text: string): string[] {
  if (!URL.canParse(text)) return []
  const { password, searchParams } = new URL(text)
  const parameters = [...searchParams].filter(([name]) => SECRET_NAME.test(name))
  return [password, unescape(password), ...parameters.map(([, value]) => value)]
}

function tidy(values: (string | undefined)[]): string[] {
  return values.flatMap((value) => value?.trim() || [])
}
