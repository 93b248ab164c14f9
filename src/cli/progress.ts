// Live progress on stderr: a run's events as lines, with its sub-agents' indented below.
import { setMaxListeners } from 'node:events'
import { oneLine } from '../context/excerpt.ts'
import { brand } from '../definitions/brand.ts'
import type { EventView, Page, RunView } from '../runtime/views.ts'
import { runPath, type Client } from './client.ts'
import { tell } from './terminal.ts'

const POLL_SECONDS = 60
const ENDED = ['completed', 'failed', 'cancelled']

type Line = [text: string, style?: Parameters<typeof tell>[1]]

/** A run whose events are shown. */
interface Feed {
  runId: string
  /** Empty for the run that the person asked about. */
  prefix: string
  /** The last event that was read, and the last that the person had seen before. */
  after: number
  seen: number
  ended: boolean
  /** The calls that have had their line. */
  calls: Set<unknown>
  /** Text is shown once a call follows it. Otherwise it is the answer, which belongs on stdout. */
  said?: string
}

export class Progress {
  readonly #client: Client
  readonly #feeds = new Map<string, Feed>()
  #following: { signal: AbortSignal; loops: Promise<void>[] } | undefined

  constructor(client: Client, runId: string, seen = 0) {
    this.#client = client
    this.#add(runId, '', seen)
  }

  /** Shows events while `work` lasts, and then those that it left. */
  async during<T>(work: () => Promise<T>): Promise<T> {
    const stop = new AbortController()
    // Each run that is followed has a request open.
    setMaxListeners(0, stop.signal)
    const loops: Promise<void>[] = []
    this.#following = { signal: stop.signal, loops }
    for (const feed of this.#feeds.values()) this.#follow(feed)
    try {
      return await work()
    } finally {
      this.#following = undefined
      stop.abort()
      await Promise.all(loops)
      for (const feed of this.#feeds.values()) await this.#catchUp(feed).catch(() => {})
    }
  }

  #add(runId: string, prefix: string, seen = 0): Feed {
    // From the start even so: an old event may name a sub-agent that is still at work.
    const feed = { runId, prefix, after: 0, seen, ended: false, calls: new Set() }
    this.#feeds.set(runId, feed)
    return feed
  }

  #follow(feed: Feed): void {
    const loop = async (signal: AbortSignal) => {
      while (!feed.ended) await this.#read(feed, POLL_SECONDS, signal)
    }
    // Progress is a courtesy. If the server is lost, the wait for the run says so.
    this.#following?.loops.push(loop(this.#following.signal).catch(() => {}))
  }

  async #catchUp(feed: Feed): Promise<void> {
    while (!feed.ended && (await this.#read(feed, 0)));
  }

  /** Returns whether there is more to read at once. */
  async #read(feed: Feed, wait: number, signal?: AbortSignal): Promise<boolean> {
    const path = runPath(feed.runId, 'events')
    const page = await this.#client.get<Page<EventView>>(path, { after: feed.after, wait }, signal)
    for (const event of page.items) {
      // A parent that catches up with its sub-agent reads beside that one's own loop.
      if (event.seq <= feed.after) continue
      feed.after = event.seq
      feed.ended ||= event.type === 'status' && ENDED.includes(String(event.status))
      const isNews = event.seq > feed.seen && sinceThisCommand(event.at)
      const lines = linesOf(feed, event)
      if (isNews) show(feed, lines)
      if (isNews || event.status === 'waiting') await this.#descend(feed, event)
    }
    return page.nextCursor !== null
  }

  /** A quick sub-agent has ended when we first hear of it. Its lines still come before its parent's next. */
  async #descend({ prefix }: Feed, { subagent, status }: EventView): Promise<void> {
    if (!subagent) return
    const { agent, runId } = subagent as { agent: string; runId: string }
    let feed = this.#feeds.get(runId)
    if (!feed) {
      // The end of its id tells it from the other runs of the same agent.
      feed = this.#add(runId, `${prefix.replace(/\S.*/s, '')}  ${agent} ${runId.slice(-4)}: `)
      const { input, createdAt } = await this.#client.get<RunView>(runPath(runId))
      if (sinceThisCommand(createdAt)) show(feed, [[`“${oneLine(input, 70)}”`]])
      if (status === 'waiting') this.#follow(feed)
    }
    if (status !== 'waiting') await this.#catchUp(feed)
  }
}

function sinceThisCommand(time: string): boolean {
  return Date.parse(time) >= performance.timeOrigin
}

function show({ prefix }: Feed, lines: Line[]): void {
  for (const [text, style = 'dim'] of lines) {
    tell(
      text.replace(/^/gm, () => prefix),
      style,
    )
  }
}

function linesOf(feed: Feed, event: EventView): Line[] {
  const field = (name: string) => String(event[name])
  switch (event.type) {
    case 'text':
      if (event.kind === 'answer') feed.said = field('text').trim()
      return []
    case 'activity':
      return callLines(feed, event)
    case 'log':
      return [[`${field('level')}: ${field('message')}`]]
    case 'custom':
      return [[`progress: ${JSON.stringify(event.data)}`]]
    case 'compaction':
      return [[`compaction ${field('status')}: ${field('used')} of ${field('window')} tokens`]]
    case 'plan':
      return (event.todos as { content: string; status: string }[]).map(todoLine)
    case 'status':
      if (event.reason === 'backoff') {
        return [['The model call failed, and will be tried again.', 'yellow']]
      }
      return feed.prefix && event.status === 'completed' ? [['✓ done', 'green']] : []
    default:
      return []
  }
}

function callLines(feed: Feed, { id, label, status, detail }: EventView): Line[] {
  const lines: Line[] = feed.said ? [[feed.said]] : []
  feed.said = undefined
  if (!feed.calls.has(id)) lines.push([`→ ${String(label)}`, 'cyan'])
  feed.calls.add(id)
  if (status === 'failed') lines.push([`  ✗ ${String(detail)}`, 'red'])
  const signal = status === 'waiting' && /^signal_wait (\S+)$/.exec(String(label))?.[1]
  if (signal) lines.push([`  To send it: ${brand.command} signal ${feed.runId} ${signal}`])
  return lines
}

function todoLine({ content, status }: { content: string; status: string }): Line {
  const marks: Record<string, string> = { completed: '[x]', in_progress: '[>]' }
  return [`  ${marks[status] ?? '[ ]'} ${content}`]
}
