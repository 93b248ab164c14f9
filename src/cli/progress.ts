// Live progress on stderr: a run's events as lines, with its sub-agents' indented below.
import type { EventView, Page } from '../runtime/views.ts'
import { runPath, type Client } from './client.ts'
import { tell } from './terminal.ts'

const POLL_SECONDS = 60

export class Progress {
  readonly #client: Client
  /** The last event shown, for each run that is followed. */
  readonly #cursors = new Map<string, { after: number; prefix: string }>()
  readonly #started = new Set<string>()
  /** Text is shown once a call follows it. Otherwise it is the answer, which belongs on stdout. */
  readonly #said = new Map<string, string>()
  #following: { stop: AbortController; loops: Promise<void>[] } | undefined

  constructor(client: Client, runId: string, after = 0) {
    this.#client = client
    this.#cursors.set(runId, { after, prefix: '' })
  }

  /** Shows events while `work` lasts, and then those that it left. */
  async during<T>(work: () => Promise<T>): Promise<T> {
    const following = { stop: new AbortController(), loops: [] as Promise<void>[] }
    this.#following = following
    for (const runId of this.#cursors.keys()) this.#follow(runId)
    try {
      return await work()
    } finally {
      this.#following = undefined
      following.stop.abort()
      await Promise.all(following.loops)
      for (const runId of this.#cursors.keys())
        while (await this.#read(runId, 0).catch(() => false));
    }
  }

  #follow(runId: string): void {
    const following = this.#following
    const loop = async (signal: AbortSignal) => {
      while (this.#cursors.has(runId)) await this.#read(runId, POLL_SECONDS, signal)
    }
    // Progress is a courtesy. If the server is lost, the wait for the run says so.
    following?.loops.push(loop(following.stop.signal).catch(() => {}))
  }

  /** Returns whether there is more to read at once. */
  async #read(runId: string, wait: number, signal?: AbortSignal): Promise<boolean> {
    const cursor = this.#cursors.get(runId)
    if (!cursor) return false
    const query = { after: cursor.after, wait }
    const { items, nextCursor } = await this.#client.get<Page<EventView>>(
      runPath(runId, 'events'),
      query,
      signal,
    )
    for (const event of items) {
      cursor.after = event.seq
      this.#show(runId, cursor.prefix, event)
    }
    return nextCursor !== null
  }

  #show(runId: string, prefix: string, event: EventView): void {
    const line = (text: string, style: Parameters<typeof tell>[1] = 'dim') =>
      tell(
        text.replace(/^/gm, () => prefix),
        style,
      )
    const field = (name: string) => String(event[name])

    if (event.type === 'text' && event.kind === 'answer')
      this.#said.set(runId, field('text').trim())
    else if (event.type === 'log') line(`${field('level')}: ${field('message')}`)
    else if (event.type === 'custom') line(`progress: ${JSON.stringify(event.data)}`)
    else if (event.type === 'compaction')
      line(`compaction ${field('status')}: ${field('used')} of ${field('window')} tokens`)
    else if (event.type === 'plan')
      line(planOf(event.todos as { content: string; status: string }[]))
    else if (event.type === 'status') {
      if (event.reason === 'backoff')
        line('The model call failed, and will be tried again.', 'yellow')
      if (['completed', 'failed', 'cancelled'].includes(field('status')))
        this.#cursors.delete(runId)
    } else if (event.type === 'activity') {
      const said = this.#said.get(runId)
      if (said && this.#said.delete(runId)) line(said)
      const key = `${runId} ${field('id')}`
      if (!this.#started.has(key)) line(`→ ${field('label')}`, 'cyan')
      this.#started.add(key)
      if (event.status === 'failed') line(`  ✗ ${field('detail')}`, 'red')

      const child = event.subagent as { agent: string; runId: string } | null
      if (child && event.status === 'waiting' && !this.#cursors.has(child.runId)) {
        this.#cursors.set(child.runId, { after: 0, prefix: `${prefix}  ${child.agent}: ` })
        this.#follow(child.runId)
      }
    }
  }
}

function planOf(todos: { content: string; status: string }[]): string {
  const marks: Record<string, string> = { completed: '[x]', in_progress: '[>]' }
  return todos.map(({ content, status }) => `  ${marks[status] ?? '[ ]'} ${content}`).join('\n')
}
