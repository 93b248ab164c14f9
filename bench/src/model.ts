// A model server that answers at once.
import { once } from 'node:events'
import { createServer } from 'node:http'
import type { AddressInfo } from 'node:net'

export interface Said {
  text?: string
  calls?: { name: string; args: object }[]
  usage?: object
}

/** `script` gets the request's bytes, so that one which needs no more than a glance can be quick. */
export async function startModel(script: (request: Buffer) => Said | Promise<Said>) {
  let ids = 0
  async function completion(request: Buffer): Promise<string> {
    const { text = null, calls, usage } = await script(request)
    const toolCalls = calls?.map(({ name, args }) => ({
      id: `call_${++ids}`,
      type: 'function',
      function: { name, arguments: JSON.stringify(args) },
    }))
    const message = { role: 'assistant', content: text, tool_calls: toolCalls }
    const input = Math.ceil(request.length / 4)
    return JSON.stringify({
      id: `chatcmpl-${ids}`,
      object: 'chat.completion',
      model: 'bench',
      choices: [{ index: 0, message, finish_reason: calls ? 'tool_calls' : 'stop' }],
      usage: usage ?? { prompt_tokens: input, completion_tokens: 20, total_tokens: input + 20 },
    })
  }

  const server = createServer({ keepAliveTimeout: 600_000 }, (request, response) => {
    const chunks: Buffer[] = []
    request.on('data', (chunk: Buffer) => chunks.push(chunk))
    request.on('end', () => {
      void completion(Buffer.concat(chunks)).then((body) => {
        response.setHeader('content-type', 'application/json').end(body)
      })
    })
  })
  await once(server.listen({ port: 0, host: '127.0.0.1', backlog: 4096 }), 'listening')
  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}/v1`,
    close: () => server.close().closeAllConnections(),
  }
}
