// A client of the REST API, in the words that tests need.
import { randomUUID } from 'node:crypto'
import { expect } from 'vitest'
import type { RunView, StepView } from '../../src/runtime/views.ts'

export interface Answer {
  status: number
  body: any
}

export type Send = (
  method: string,
  path: string,
  body?: unknown,
  headers?: object,
) => Promise<Answer>

export async function sendTo(
  url: string,
  secret: string,
  ...[method, path, body, headers]: Parameters<Send>
) {
  const response = await fetch(url + path, {
    method,
    headers: { 'x-khabot-secret': secret, ...headers },
    body: body === undefined || typeof body === 'string' ? body : JSON.stringify(body),
  })
  return { status: response.status, body: await response.json() } as Answer
}

type Ref = string | { id: string }
const idOf = (run: Ref) => (typeof run === 'string' ? run : run.id)

export function apiOver(send: Send) {
  async function succeed(...request: Parameters<Send>) {
    const { status, body } = await send(...request)
    if (status >= 300) expect.fail(`${request[0]} ${request[1]}: ${status} ${JSON.stringify(body)}`)
    return body
  }
  const get = (path: string) => succeed('GET', path)
  /** With a key, so that it may be sent again after a crash. */
  const post = (path: string, body?: unknown) =>
    succeed('POST', path, body, { 'idempotency-key': randomUUID() })

  async function all(path: string) {
    const items: any[] = []
    for (let cursor = ''; ;) {
      const page = await get(`${path}${path.includes('?') ? '&' : '?'}limit=1000${cursor}`)
      items.push(...page.items)
      if (page.nextCursor === null) return items
      cursor = `&cursor=${page.nextCursor}`
    }
  }

  async function settled(run: Ref): Promise<RunView> {
    for (;;) {
      const view = await get(`/runs/${idOf(run)}?wait=3600`)
      if (view.settled) return view
    }
  }

  /** Follows the run's events until `holds`. Fails if the run ends first. */
  async function until(run: Ref, holds: (run: RunView) => unknown): Promise<RunView> {
    for (let after = 0; ;) {
      const view = await get(`/runs/${idOf(run)}`)
      if (holds(view)) return view
      if (view.endedAt) expect.fail(`The run ended first: ${JSON.stringify(view)}`)
      const { items } = await get(`/runs/${idOf(run)}/events?after=${after}&limit=1000&wait=3600`)
      after = items.at(-1)?.seq ?? after
    }
  }

  const start = (input = 'Go.', { agent = 'worker', ...more }: any = {}): Promise<RunView> =>
    post(`/agents/${agent}/tasks`, { input, ...more })
  const say = (message: string, { agent = 'worker', ...more }: any = {}): Promise<RunView> =>
    post(`/agents/${agent}/chat?wait=0`, { message, ...more })

  return {
    /** Gives the status and the body, whatever they are. The others fail the test on an error. */
    send,
    get,
    post,
    all,
    settled,
    until,
    start,
    say,
    task: async (...args: Parameters<typeof start>) => settled(await start(...args)),
    chat: async (...args: Parameters<typeof say>) => settled(await say(...args)),
    waiting: (run: Ref, reason: string) => until(run, ({ waiting }) => waiting?.reason === reason),
    /** Posts to one of a run's routes, such as `cancel`. */
    act: (run: Ref, action: string, body?: unknown): Promise<RunView> =>
      post(`/runs/${idOf(run)}/${action}`, body),
    steps: (run: Ref): Promise<StepView[]> => all(`/runs/${idOf(run)}/steps`),
    events: (run: Ref) => all(`/runs/${idOf(run)}/events`),
    messages: ({ sessionId }: { sessionId: string }) => all(`/sessions/${sessionId}/messages`),
  }
}
