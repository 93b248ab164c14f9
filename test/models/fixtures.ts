import { once } from 'node:events'
import { createServer, type RequestListener, type Server } from 'node:http'
import type { AddressInfo } from 'node:net'
import { onTestFinished } from 'vitest'
import type { Model } from '../../src/definitions/model.ts'
import { type CallOptions, type Completion, ModelClient } from '../../src/models/client.ts'
import type { Reply } from '../../src/models/message.ts'
import { RequestWriter } from '../../src/models/request.ts'
import { startModelServer } from '../support/model-server.ts'

export function modelAt(url: string, settings: Partial<Model> = {}): Model {
  return {
    base_url: url,
    model: 'small',
    contextWindow: 8000,
    timeoutSeconds: 30,
    stream: false,
    body: {},
    headers: {},
    ...settings,
  }
}

/** A client that is closed with the test, and a function that greets a model through it. */
export function greeter(env: NodeJS.ProcessEnv = {}) {
  const client = new ModelClient(env)
  onTestFinished(() => client.close())
  return (model: Model, options: Partial<CallOptions> = {}) => {
    const writer = new RequestWriter({ model, system: 'Be brief.', tools: [] })
    writer.add({ role: 'user', text: 'Hello' })
    const signal = new AbortController().signal
    return client.complete(model, writer.body(), { signal, ...options })
  }
}

export async function scripted(...args: Parameters<typeof startModelServer>) {
  const server = await startModelServer(...args)
  onTestFinished(() => server.close())
  return server
}

/** A server for behaviour below the level of a script: stalls, resets, proxies. */
export async function plainServer(
  listener: RequestListener,
): Promise<{ url: string; server: Server }> {
  const server = createServer(listener)
  await once(server.listen(0, '127.0.0.1'), 'listening')
  onTestFinished(() => server.close().closeAllConnections())
  return { url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`, server }
}

export function replyOf(completion: Completion): Reply {
  if (completion.kind === 'fault') throw new Error(completion.message)
  return completion.reply
}

export const HELLO = JSON.stringify({
  choices: [{ message: { role: 'assistant', content: 'Hi' }, finish_reason: 'stop' }],
})
