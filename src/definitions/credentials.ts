// Finds the secrets in a settings or auth document. It goes by the names of keys rather than by
// the schema, so that a file with a mistake in it still has its secrets kept.
import { unescape } from 'node:querystring'
import { variable } from './brand.ts'
import { walk } from './json.ts'
import { expandKnown, variablesIn } from './variables.ts'

const SECRET_KEY = /^(api[_-]?key|key|token|secret|password)$/i
/** For names that others choose: of headers, query parameters and variables. */
const SECRET_NAME = /auth|key|token|secret|passw|cookie|credential|sig(nature)?$/i

export function credentialsInEnvironment(env: NodeJS.ProcessEnv): string[] {
  return tidy([env.OPENAI_API_KEY, env[variable('SECRET')], ...inUrl(env.OPENAI_BASE_URL ?? '')])
}

export function credentialsIn(document: unknown, env: NodeJS.ProcessEnv): string[] {
  const found: (string | undefined)[] = []
  for (const [written, path] of walk(document)) {
    if (typeof written !== 'string' || path[0] === 'hooks') continue
    const text = expandKnown(written, env)
    const variables = variablesIn(written)
    const name = String(path.at(-1))

    if ((path.at(-2) === 'headers' ? SECRET_NAME : SECRET_KEY).test(name)) {
      found.push(...variables.map((it) => env[it]))
      // A reference to a variable that is not set is no secret, and error messages must show it.
      if (variablesIn(text).length > 0 && variables.length > 0) continue
      found.push(text, /^(?:Bearer|Basic|Token) (.+)/i.exec(text)?.[1])
    } else {
      found.push(...variables.filter((it) => SECRET_NAME.test(it)).map((it) => env[it]))
      found.push(...inUrl(text))
    }
  }
  return tidy(found)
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
