// The public API, as any other client sees it.
import { keepSecret, secret } from './secret.ts'

export type Query = Record<string, string | number | boolean | null | undefined>

export class ApiError extends Error {
  /** 0 if the server did not answer. */
  readonly status: number

  constructor(status: number, message: string) {
    super(message)
    this.status = status
  }
}

/** A path, with what is put into it escaped. */
export function path(fixed: TemplateStringsArray, ...given: (string | number)[]): string {
  return String.raw(fixed, ...given.map(encodeURIComponent))
}

export function searchOf(query: Query): string {
  const given = Object.entries(query).filter(([, value]) => (value ?? '') !== '')
  const search = new URLSearchParams(given.map(([name, value]) => [name, String(value)]))
  return given.length > 0 ? `?${search.toString()}` : ''
}

async function request(url: string, init: RequestInit, key = secret()): Promise<string> {
  const unanswered = () => Promise.reject(new ApiError(0, 'The server does not answer.'))
  const headers = { authorization: `Bearer ${key}` }
  const response = await fetch(url, { ...init, headers }).catch(unanswered)
  const body = await response.text().catch(unanswered)
  if (response.ok) return body
  if (response.status === 401 && key === secret()) keepSecret(null)
  throw new ApiError(response.status, complaintIn(body) ?? `The answer was ${response.status}.`)
}

/** A proxy's refusal is not in the API's format. */
function complaintIn(body: string): string | undefined {
  try {
    return (JSON.parse(body) as { error: { message: string } }).error.message
  } catch {
    return undefined
  }
}

export function getText(url: string, signal: AbortSignal): Promise<string> {
  return request(url, { signal })
}

export async function get<T>(url: string, signal: AbortSignal, query: Query = {}): Promise<T> {
  return JSON.parse(await getText(url + searchOf(query), signal)) as T
}

export async function post<T>(url: string, body?: unknown): Promise<T> {
  return JSON.parse(await request(url, { method: 'POST', body: JSON.stringify(body) })) as T
}

export async function patch<T>(url: string, body: unknown): Promise<T> {
  return JSON.parse(await request(url, { method: 'PATCH', body: JSON.stringify(body) })) as T
}

export async function signIn(key: string): Promise<void> {
  await request('/status', {}, key).catch((error: unknown) => {
    const refused = error instanceof ApiError && error.status === 401
    throw refused ? new ApiError(401, 'That is not this server’s secret.') : error
  })
  keepSecret(key)
}
