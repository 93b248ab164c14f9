import { modeOf } from '../definitions/agent.ts'
import { admit, type Idempotency } from '../runtime/admit.ts'
import { attach } from '../runtime/attachments.ts'
// What people do with channels. Each write is on disk when it returns.
import { folderOf } from '../runtime/create.ts'
import { RequestError } from '../runtime/error.ts'
import { topic } from '../runtime/listeners.ts'
import { DEFAULT_LIMIT, pageOf, where } from '../runtime/paging.ts'
import { inspect } from '../runtime/runs.ts'
import type { Runtime } from '../runtime/runtime.ts'
import { time } from '../runtime/views.ts'
import { amendChannel, channelView, enter, findChannel, records, type Channel } from './channel.ts'
import { findMessage, history } from './messages.ts'
import { post } from './post.ts'
import type { ChannelRequest, HistoryQuery, PostRequest } from './shapes.ts'
import { channelDetail } from './standing.ts'
import { findTask } from './task.ts'

/** Another node's message sends us no word, so a long-poll looks again this often. */
const LOOK_AGAIN_SECONDS = 1

export async function createChannel(runtime: Runtime, request: ChannelRequest, once?: Idempotency) {
  const { catalog, ids } = runtime.services
  const id = await admit(runtime, once, async () => {
    const agents = [...new Set(request.agents)]
    const people = [...new Set(request.people)]
    for (const name of agents) modeOf(catalog.agent(name), 'chat')
    assertPeople(runtime, agents, people)
    const channel: Channel = {
      id: ids('chn'),
      name: runtime.services.secrets().redact(request.name),
      agents,
      people,
      collaboration: request.collaboration ?? true,
      workspace: folderOf(runtime, request.workspace),
      createdAt: time(runtime.engine.clock.now()),
      wokeNobody: null,
      compactions: [],
      cooldowns: [],
    }
    return async ({ sql }) => {
      await sql.run('INSERT INTO channels (id, data) VALUES (?, ?)', [
        channel.id,
        JSON.stringify(channel),
      ])
      return channel.id
    }
  })
  return showChannel(runtime, id)
}

function assertPeople({ services }: Runtime, agents: string[], people: string[]): void {
  const fold = (name: string) => name.normalize('NFKC').toLowerCase()
  const taken = new Set([...agents, ...services.catalog.agents().map(({ name }) => name)].map(fold))
  const name = people.find((person) => taken.has(fold(person)))
  if (name) throw new RequestError('invalid_request', `"${name}" is the name of an agent.`)
}

export function showChannel(runtime: Runtime, id: string) {
  return inspect(runtime, (sql) => channelDetail(sql, id))
}

export async function listChannels(runtime: Runtime, query: { limit?: number; cursor?: string }) {
  const { limit = DEFAULT_LIMIT, cursor } = query
  const [condition, parameters] = where({ 'WHERE id < ?': cursor })
  const select = `SELECT data FROM channels ${condition} ORDER BY id DESC LIMIT ?`
  const rows = await inspect(runtime, (sql) =>
    records<Channel>(sql, select, [...parameters, limit + 1]),
  )
  return pageOf(rows.map(channelView), limit, ({ id }) => id)
}

export async function postMessage(
  runtime: Runtime,
  channelId: string,
  request: PostRequest,
  once?: Idempotency,
) {
  const { author, body, replyTo, taskId } = request
  const id = await admit(runtime, once, async () => {
    const channel = await inspect(runtime, (sql) => findChannel(sql, channelId))
    if (!channel.people.includes(author)) assertPeople(runtime, channel.agents, [author])
    const files = await keep(runtime, channel, request.attachments)
    return async (tx) => {
      const room = await enter(runtime, tx, channelId)
      const { people } = room.channel
      if (!people.includes(author)) await amendChannel(room, { people: [...people, author] })
      const by = { kind: 'person', name: author } as const
      return (await post(room, { by, body, replyTo, taskId, ...files })).id
    }
  })
  return inspect(runtime, (sql) => findMessage(sql, channelId, id))
}

/** Files are kept once, for the whole channel. A URL is fetched under its first agent's rules. */
async function keep(runtime: Runtime, channel: Channel, given: PostRequest['attachments'] = []) {
  if (given.length === 0) return {}
  const agent = runtime.services.catalog.agent(channel.agents[0] ?? '')
  const session = { id: channel.id, data: { workspace: channel.workspace, allow: [] } }
  const { text, images } = await attach(runtime, { agent, mode: 'chat', session }, '', given)
  return { attachments: text.split('\n- ').slice(1), images }
}

export async function readMessages(
  runtime: Runtime,
  id: string,
  query: HistoryQuery,
  signal: AbortSignal,
) {
  const { engine, listeners } = runtime
  const look = () =>
    inspect(runtime, async (sql) => {
      await findChannel(sql, id)
      const task = query.taskId === undefined ? undefined : await findTask(sql, id, query.taskId)
      const value = await history(sql, id, { ...query, taskId: task?.id })
      return { value, done: value.items.length > 0, topics: [] }
    })
  const deadline = engine.clock.now() + (query.wait ?? 0) * 1000
  for (;;) {
    const left = (deadline - engine.clock.now()) / 1000
    const seconds = Math.min(left, LOOK_AGAIN_SECONDS)
    const { value, done } = await listeners.until(look, { seconds, signal }, topic.events(id))
    if (done || left <= seconds || signal.aborted || listeners.closed) return value
  }
}
