// Finds a request's route, as Express does for HTTP.
import { parse } from 'node:querystring'
import { RequestError } from '../../runtime/error.ts'
import { refusal } from '../errors.ts'
import type { Incoming, Reply, Route } from '../route.ts'

export type Match = { target: Route } & Pick<Incoming, 'params' | 'query'>

export function match(table: Route[], method: string, url: string): Match | { refused: Reply } {
  const [path = '', ...search] = url.split('?')
  const segments = path.replace(/\/$/, '').split('/').map(decode)
  const candidates = table.flatMap((target) => {
    const params = paramsOf(target.path.split('/'), segments)
    return params ? { target, params } : []
  })
  const found = candidates.find(({ target }) => target.method === method)
  if (found) return { ...found, query: parse(search.join('?')) }
  return {
    refused:
      candidates.length > 0
        ? refusal('method_not_allowed', `${path} does not take ${method}.`)
        : refusal('not_found', `There is no route ${method} ${path}.`),
  }
}

function paramsOf(pattern: string[], segments: string[]): Match['params'] | undefined {
  if (pattern.length !== segments.length) return undefined
  const params: Match['params'] = {}
  for (const [at, part] of pattern.entries()) {
    const segment = segments[at]
    if (part.startsWith(':') && segment) params[part.slice(1)] = segment
    else if (part !== segment) return undefined
  }
  return params
}

function decode(segment: string): string {
  try {
    return decodeURIComponent(segment)
  } catch {
    throw new RequestError('invalid_request', 'The path has a malformed % escape.')
  }
}
