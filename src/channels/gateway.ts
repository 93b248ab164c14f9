// The way from a hosted agent's shell to its channel: a loopback server apart from the API, which
// takes only turns' tokens, as the API takes none of them.
//
//   GET /health · POST /channels/<id>/<command>, such as /channels/<id>/task/get, with JSON arguments
import { hash, randomBytes } from 'node:crypto'
import { once } from 'node:events'
import { createServer, type IncomingMessage, type Server } from 'node:http'
import type { AddressInfo } from 'node:net'
import { join } from 'node:path'
import { makeFolder, replaceSynced } from '../definitions/durable.ts'
import { CHANNEL_REFUSALS, RequestError } from '../runtime/error.ts'
import { inspect } from '../runtime/runs.ts'
import type { Runtime } from '../runtime/runtime.ts'
import { inChannel } from './channel.ts'
import { perform } from './perform.ts'
import type { Credentials } from './skill.ts'
import { setToken, turnWithToken, type Turn } from './turn.ts'

const MAX_BODY_BYTES = 64 * 1024
const STATUS: Partial<Record<RequestError['code'], number>> = {
  ...CHANNEL_REFUSALS,
  not_found: 404,
}

const hashOf = (token: string) => hash('sha256', token, 'base64url')

export class Gateway {
  readonly #runtime: Runtime
  #listening: Promise<Server> | undefined

  constructor(runtime: Runtime) {
    this.#runtime = runtime
  }

  /** Gives the turn a token in place of any that it had, and returns the file that holds it. */
  async admit({ runId, channelId }: Turn): Promise<string> {
    const { port } = (await (this.#listening ??= this.#listen())).address() as AddressInfo
    const token = randomBytes(32).toString('base64url')
    await inChannel(this.#runtime, channelId, (room) => setToken(room, runId, hashOf(token)))
    const url = `http://127.0.0.1:${port}`
    const credentials: Credentials = { url, token, channelId, turnExecutionId: runId }
    // The run's spool is removed when it ends.
    const folder = this.#runtime.services.spoolOf(runId)
    const file = join(folder, 'gateway.json')
    await makeFolder(folder, 0o700)
    await replaceSynced(file, JSON.stringify(credentials))
    return file
  }

  async close(): Promise<void> {
    const server = await this.#listening
    if (!server) return
    const closed = once(server.close(), 'close')
    server.closeAllConnections()
    await closed
  }

  async #listen(): Promise<Server> {
    const server = createServer((request, response) => {
      void this.#answer(request)
        .then(
          (body) => ({ status: 200, body }),
          (error: unknown) => this.#refusal(error),
        )
        .then(({ status, body }) => {
          response.writeHead(status, { 'content-type': 'application/json; charset=utf-8' })
          response.end(JSON.stringify(body))
        })
    })
    await once(server.listen({ host: '127.0.0.1', port: 0 }), 'listening')
    return server
  }

  async #answer(request: IncomingMessage): Promise<unknown> {
    const { method, url = '', headers } = request
    if (headers.origin !== undefined) {
      throw new RequestError('browser_origin_not_allowed', 'The gateway is not for browsers.')
    }
    if (url === '/health') return { status: 'ok' }

    const token = /^Bearer +(\S.*)$/i.exec(headers.authorization ?? '')?.[1] ?? ''
    const turn = await inspect(this.#runtime, (sql) => turnWithToken(sql, hashOf(token)))
    if (!turn) throw new RequestError('invalid_token', 'The token is not that of a turn under way.')
    const [, channelId, path] = /^\/channels\/([^/]+)\/(.+)$/.exec(url) ?? []
    if (method !== 'POST' || path === undefined) {
      throw new RequestError('not_found', `There is no route ${method} ${url}.`)
    }
    if (channelId !== turn.channelId) {
      throw new RequestError('channel_mismatch', 'The token is for another channel.')
    }
    const args = await argumentsIn(request)
    return perform(this.#runtime, turn, { name: path.replace('/', ' '), args })
  }

  #refusal(error: unknown) {
    if (error instanceof RequestError) {
      const { code, message } = error
      return { status: STATUS[code] ?? 400, body: { error: { code, message } } }
    }
    this.#runtime.log.error({ err: error }, 'gateway request failed')
    const message = "Something went wrong. The server's log has the details."
    return { status: 500, body: { error: { code: 'internal_error', message } } }
  }
}

async function argumentsIn(request: IncomingMessage): Promise<unknown> {
  const chunks: Buffer[] = []
  let size = 0
  // All of it is read, though not kept: a client that is still sending would not hear the refusal.
  for await (const chunk of request as AsyncIterable<Buffer>) {
    size += chunk.length
    if (size <= MAX_BODY_BYTES) chunks.push(chunk)
  }
  if (size > MAX_BODY_BYTES) {
    throw new RequestError(
      'request_body_too_large',
      `A request has ${MAX_BODY_BYTES} bytes at most.`,
    )
  }
  try {
    return size === 0 ? {} : JSON.parse(Buffer.concat(chunks).toString())
  } catch {
    throw new RequestError('invalid_request', 'The body is not valid JSON.')
  }
}
