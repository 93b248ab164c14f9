// What users do in the mixed load. Each errand sees its work through, and throws if what was
// acknowledged is lost or doubled.
import assert from 'node:assert/strict'
import type { ChannelView, Message } from '../../../dist/channels/shapes.js'
import type { MessageView, Page, RunView } from '../../../dist/runtime/views.js'
import { ANSWER, job, type Plan } from './cast.ts'
import type { Client } from './client.ts'

export type Errand = (client: Client, token: string) => Promise<unknown>

const start = (client: Client, plan: Plan, token: string) =>
  client.post('/agents/worker/tasks', { input: job(plan, token), tags: [token] })

async function count(client: Client, filter: string): Promise<number> {
  return (await client.get<Page<RunView>>(`/runs?${filter}`)).items.length
}

export function task(plan: Plan): (...args: Parameters<Errand>) => Promise<RunView> {
  return async (client, token) => {
    const run = await client.completed(await start(client, plan, token))
    assert.equal(run.output, ANSWER)
    assert.equal(await count(client, `tag=${token}`), 1, 'one request made several runs')
    return run
  }
}

export const ERRANDS: Record<string, Errand> = {
  task: task('task'),
  approval: task('approval'),
  question: task('question'),

  async 'sub-agents'(client, token) {
    const { id } = await task('parent')(client, token)
    assert.equal(await count(client, `parentId=${id}`), 2, `${id} has other than two children`)
    assert.equal(await count(client, `parentId=${id}&status=completed`), 2)
  },

  async signal(client, token) {
    const run = await start(client, 'signal', token)
    await client.post(`/runs/${run.id}/signals/go`, token)
    await client.completed(run)
  },

  /** The later messages race the first turn: one may be taken in, and one waits. */
  async chat(client, token) {
    const texts = ['a', 'b', 'c'].map((turn) => job('note', token + turn))
    const turns: RunView[] = []
    for (const [index, message] of texts.entries()) {
      const body = { message, sessionId: turns[0]?.sessionId, followup: index === 2 }
      turns.push(await client.post('/agents/worker/chat?wait=0', body))
    }
    for (const turn of turns) await client.completed(turn)
    const { items } = await client.get<Page<MessageView>>(
      `/sessions/${turns[0]?.sessionId}/messages`,
    )
    const heard = items.filter(({ role }) => role === 'user').map(({ content }) => content)
    assert.deepEqual(heard, texts)
  },

  async daemon(client, token) {
    const payload = job('note', token)
    const tick = await client.completed(await client.post('/daemons/watcher/trigger', { payload }))
    // Without the job in its payload, the model would have answered at once.
    assert.equal(tick.iterations, 2, `${tick.id} did not do its job`)
  },

  async channel(client, token) {
    const { id } = await client.post<ChannelView>('/channels', { name: token, agents: ['worker'] })
    const thread = `/channels/${id}/messages`
    const texts = ['a', 'b'].map((turn) => job('note', token + turn))
    for (const body of texts) {
      const { woke } = await client.post<Message>(thread, { author: 'ann', body })
      for (const { runId } of woke) await client.completed({ id: runId })
    }
    const { items } = await client.get<Page<Message>>(thread)
    assert.deepEqual(
      items.map(({ body }) => body),
      texts.flatMap((text) => [text, ANSWER]),
    )
  },
}
