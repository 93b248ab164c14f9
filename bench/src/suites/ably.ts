// What a request costs over Ably, beside the same one over HTTP. Ably's real client is at both
// ends and the server between them is on loopback, so the figures leave out the network.
import { randomUUID } from 'node:crypto'
import { EventEmitter, once } from 'node:events'
import Ably from 'ably'
import { channelOf } from '../../../dist/definitions/remote.js'
import type { RunView } from '../../../dist/runtime/views.js'
import { ABLY_KEY, AblyServer } from '../ably-server.ts'
import { median, percentile, printTable, target, timings } from '../figures.ts'
import { Instance } from '../instance.ts'
import { startModel } from '../model.ts'

const ROUNDS = 1000
/** Rounds that are not counted, while the code is still being compiled. */
const WARM_UP = 200

export default async function ably(): Promise<void> {
  const server = await new AblyServer().start()
  const model = await startModel(() => ({
    calls: [{ name: 'ask_user', args: { question: 'And?' } }],
  }))
  const client = new Ably.Realtime({ ...server.options('client'), key: ABLY_KEY })
  const channel = client.channels.get(channelOf('bench'))
  const heard = new EventEmitter<Record<string, [status?: number]>>()
  await channel.subscribe(({ name = '', data }) => {
    const { requestId = name, status } = data as { requestId?: string; status?: number }
    heard.emit(requestId, status)
  })

  async function overAbly(method: string, path: string, body?: unknown): Promise<void> {
    const requestId = randomUUID()
    const answered = once(heard, requestId) as Promise<[number]>
    await channel.publish('request', { requestId, sentAt: Date.now(), method, path, body })
    const [status] = await answered
    if (status >= 300) throw new Error(`${method} ${path}: ${status}`)
  }

  const attached = once(heard, 'gap')
  const instance = new Instance({
    'settings.json': {
      models: { main: { base_url: model.url, model: 'bench' } },
      ably: {
        enabled: true,
        instanceId: 'bench',
        key: ABLY_KEY,
        options: server.options('instance'),
      },
    },
  })
  try {
    await Promise.all([instance.start(), attached])
    const { id } = await instance.post<RunView>('/agents/worker/tasks?wait=60', { input: 'Ask.' })
    const [run, signal] = [`/runs/${id}`, `/runs/${id}/signals/note`]
    const read = await compare(
      () => instance.get(run),
      () => overAbly('GET', run),
    )
    const write = await compare(
      () => instance.post(signal, {}),
      () => overAbly('POST', signal, {}),
    )
    printTable(
      ['request', 'HTTP median, ms', 'Ably median, ms', 'HTTP p99, ms', 'Ably p99, ms'],
      [
        ['read a run', ...read.figures],
        ['send a signal', ...write.figures],
      ],
    )
    target('added to a read, median in ms', read.added, { atMost: 5 })
    target('added to a write, median in ms', write.added, { atMost: 5 })
  } finally {
    await instance.remove()
    client.close()
    server.close()
    model.close()
  }
}

/** The two take turns, so that a machine's changing load falls on both. */
async function compare(...ways: [http: () => Promise<unknown>, ably: () => Promise<unknown>]) {
  const times = await timings(2 * (WARM_UP + ROUNDS), (round) => ways[round % 2]?.())
  const [direct = [], remote = []] = ways.map((_, way) =>
    times.filter((_time, round) => round % 2 === way).slice(WARM_UP),
  )
  const figures = [0.5, 0.99].flatMap((share) =>
    [direct, remote].map((it) => percentile(it, share)),
  )
  return { figures, added: median(remote) - median(direct) }
}
