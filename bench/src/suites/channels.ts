// From a message's POST to its agent's model call, in a new channel and in a long one; and how long
// the gateway's command takes from start to exit.
import { spawnSync } from 'node:child_process'
import { EventEmitter, once } from 'node:events'
import { readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import type { ChannelView, Message } from '../../../dist/channels/shapes.js'
import { Sqlite } from '../../../dist/engine/sqlite.js'
import { median, percentile, printTable, target, timings } from '../figures.ts'
import { Instance, MAIN } from '../instance.ts'
import { startModel } from '../model.ts'

const LONG = 100_000
const WARM_UP = 30
const ROUNDS = 100

export default async function channels(): Promise<void> {
  const calls = new EventEmitter<{ call: [at: number] }>()
  const model = await startModel(() => {
    calls.emit('call', performance.now())
    return { text: 'Noted.' }
  })
  const settings = { models: { main: { base_url: model.url, model: 'bench' } } }
  const instance = await new Instance({ 'settings.json': settings }).start()
  const open = (name: string) =>
    instance.post<ChannelView>('/channels', { name, agents: ['worker'] })

  async function say({ id }: ChannelView): Promise<{ ms: number; message: Message }> {
    const called = once(calls, 'call') as Promise<[number]>
    const sent = performance.now()
    const posting = instance.post<Message>(`/channels/${id}/messages`, {
      author: 'ada',
      body: 'Any news?',
    })
    const [[at], message] = await Promise.all([called, posting])
    await instance.get(`/runs/${message.woke[0]?.runId}?wait=60`)
    return { ms: at - sent, message }
  }

  try {
    const [short, long] = [await open('short'), await open('long')]
    const { message } = await say(long)
    await instance.stop()
    await lengthen(instance.database, long, message)
    await instance.start()

    // In turns, so that both meet the same noise.
    const times = new Map<ChannelView, number[]>([
      [short, []],
      [long, []],
    ])
    for (let round = 0; round < WARM_UP + ROUNDS; round++) {
      for (const [channel, taken] of times) {
        const { ms } = await say(channel)
        if (round >= WARM_UP) taken.push(ms)
      }
    }
    printTable(
      ['messages before', 'median, ms', 'p90, ms'],
      [...times].map(([channel, ms]) => [
        channel === long ? LONG : 0,
        median(ms),
        percentile(ms, 0.9),
      ]),
    )
    for (const [{ name }, ms] of times) {
      target(`message to model call in the ${name} channel, median in ms`, median(ms), {
        atMost: 20,
      })
    }
    await timeCommand(instance)
  } finally {
    await instance.remove()
    model.close()
  }
}

/** Posting them all would take as many turns, so they are written while the server is down. */
async function lengthen(database: string, { id }: ChannelView, like: Message): Promise<void> {
  const db = new Sqlite(database, { onBroken: (error) => console.error(error) })
  await db.write(
    async (sql) => {
      for (let seq = 3; seq <= LONG; seq++) {
        const message = { ...like, id: `msg_${seq}`, seq }
        await sql.run(
          "INSERT INTO channel_messages (id, channel_id, thread, seq, data) VALUES (?, ?, '', ?, ?)",
          [message.id, id, seq, JSON.stringify(message)],
        )
      }
    },
    { sync: true },
  )
  await db.close()
}

/** The API's own `/health` stands in for the gateway's, which only a hosted turn opens. */
async function timeCommand({ project }: Instance): Promise<void> {
  const { url } = JSON.parse(readFileSync(join(project.instance, 'server.json'), 'utf8')) as {
    url: string
  }
  const file = join(project.root, 'gateway.json')
  writeFileSync(file, JSON.stringify({ url, token: 'unused' }))
  const time = async (...args: string[]) =>
    median(
      await timings(15, () => {
        const { status, stderr } = spawnSync(process.execPath, args)
        if (status !== 0) throw new Error(String(stderr))
      }),
    )
  const ms = await time(MAIN, 'channel', '--gateway', file, 'health')
  printTable(['bare Node, ms', 'channel health, ms'], [[await time('-e', ''), ms]])
  target('the channel command, median in ms', ms, { atMost: 150 })
}
