import { randomUUID } from 'node:crypto'
import { EventEmitter, once } from 'node:events'
import Ably from 'ably'
import { onTestFinished } from 'vitest'
import { ABLY_KEY, AblyServer } from '../../../bench/src/ably-server.ts'
import { apiOver } from '../../support/api.ts'
import { startApp, type AppOptions } from '../../support/app.ts'
import { FakeClock } from '../../support/clock.ts'
import { eventually } from '../../support/waiting.ts'

export const CHANNEL = 'khabot:instance:home'

export async function startAbly() {
  const ably = await new AblyServer().start()
  onTestFinished(() => ably.close())
  return ably
}

export function settingsFor(ably: AblyServer, more?: object) {
  return { enabled: true, instanceId: 'home', key: ABLY_KEY, options: ably.options('app'), ...more }
}

export function connect(ably: AblyServer, auth: Ably.ClientOptions = { key: ABLY_KEY }) {
  const client = new Ably.Realtime({ ...ably.options('remote'), ...auth })
  onTestFinished(() => client.close())
  return client
}

/** Someone at the other end of the channel. */
async function remoteOn(ably: AblyServer, now = Date.now) {
  const channel = connect(ably).channels.get(CHANNEL)
  const messages: Ably.InboundMessage[] = []
  const arrivals = new EventEmitter().setMaxListeners(0)
  await channel.subscribe((message) => arrivals.emit('message', messages.push(message)))
  const all = (name: string) => messages.filter((it) => it.name === name).map(({ data }) => data)

  /** The first such message, once there is one. */
  async function hears(name: string, holds: (data: any, index: number) => unknown = () => true) {
    for (; ; await once(arrivals, 'message')) {
      const found = all(name).find(holds)
      if (found) return found
    }
  }

  const request = (method: string, path: string, body?: unknown) => ({
    requestId: randomUUID() as string,
    sentAt: now(),
    method,
    path,
    body,
  })

  /** Gives the next response with the request's id. */
  async function deliver(data: { requestId: string } & Record<string, unknown>) {
    const earlier = all('response').length
    await channel.publish('request', data)
    return hears('response', (it, index) => index >= earlier && it.requestId === data.requestId)
  }

  const api = apiOver((method, path, body) => deliver(request(method, path, body)))
  return { ...api, channel, messages, heard: all, hears, request, deliver }
}

/** A server on the channel, with a clock that stands still, and a remote client. */
export async function startRemote({ ably: own, ...options }: AppOptions & { ably?: object } = {}) {
  const ably = await startAbly()
  const clock = new FakeClock()
  const remote = await remoteOn(ably, clock.now)
  const settings = { ...options.settings, ably: settingsFor(ably, own) }
  const app = await startApp({ ...options, clock, settings })
  const transport = async () => (await app.server()).ably!
  const reaches = (state: string) =>
    eventually(async () => (await transport()).status().state === state)
  await reaches('connected')
  return { ably, clock, remote, app, transport, reaches }
}
