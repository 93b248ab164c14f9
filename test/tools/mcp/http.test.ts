import { randomUUID } from 'node:crypto'
import { EventEmitter, once } from 'node:events'
import { McpServer } from '@modelcontextprotocol/sdk/server/mcp.js'
import { SSEServerTransport } from '@modelcontextprotocol/sdk/server/sse.js'
import { StreamableHTTPServerTransport } from '@modelcontextprotocol/sdk/server/streamableHttp.js'
import { describe, expect, test } from 'vitest'
import { site } from '../web/site.ts'
import { world } from './world.ts'

/** A server with a counter, behind a bearer token, on both transports. */
async function remote(type: 'http' | 'sse', token = 'secret') {
  const sessions = new Map<string, SSEServerTransport | StreamableHTTPServerTransport>()
  const events = new EventEmitter()
  let count = 0
  function counter() {
    const mcp = new McpServer({ name: 'counter', version: '1' })
    mcp.registerTool('count', {}, () => ({ content: [{ type: 'text', text: `${++count}` }] }))
    mcp.registerTool('hang', {}, () => new Promise<never>(() => events.emit('hang', ++count)))
    return mcp
  }

  const { url, server } = await site(async (request, response) => {
    if (request.headers.authorization !== 'Bearer secret')
      return response.writeHead(401).end('who?')
    const id = request.headers['mcp-session-id'] ?? request.url?.split('sessionId=')[1]
    const known = sessions.get(String(id))
    if (known instanceof SSEServerTransport) return known.handlePostMessage(request, response)
    if (known) return known.handleRequest(request, response)
    if (id) return response.writeHead(404).end()
    if (type === 'sse') {
      const transport = new SSEServerTransport('/messages', response)
      sessions.set(transport.sessionId, transport)
      return counter().connect(transport)
    }
    const transport: StreamableHTTPServerTransport = new StreamableHTTPServerTransport({
      sessionIdGenerator: randomUUID,
      onsessioninitialized: (it) => void sessions.set(it, transport),
      onsessionclosed: (it) => void sessions.delete(it),
    })
    await counter().connect(transport)
    return transport.handleRequest(request, response)
  })
  const { list, servers } = world({ env: { TOKEN: token } })
  const listing = await list({ r: { type, url, headers: { Authorization: 'Bearer ${TOKEN}' } } })
  return { ...listing, servers, server, sessions, events }
}

describe.for(['http', 'sse'] as const)('over %s', (type) => {
  test('calls share a session, and a forgotten one is replaced unnoticed', async () => {
    const { run, sessions } = await remote(type)
    expect([await run('count'), await run('count')]).toEqual([{ text: '1' }, { text: '2' }])
    expect(sessions.size).toBe(1)
    sessions.clear()
    expect(await run('count')).toEqual({ text: '3' })
  })

  test('a call whose connection breaks is unknown, and is not sent again', async () => {
    const { run, events, server } = await remote(type)
    const [call] = [run('hang'), await once(events, 'hang'), await run('count')]
    server.closeAllConnections()
    expect(await call).toMatchObject({ failed: true, unknown: true })
    expect(await run('count')).toEqual({ text: '3' })
  })

  test('a wrong token is a problem', async () => {
    const { problems } = await remote(type, 'wrong')
    expect(problems).toEqual([{ name: 'r', error: expect.stringContaining('401') }])
  })
})

test('close ends the session at the server', async () => {
  const { servers, sessions } = await remote('http')
  await servers.close()
  expect(sessions.size).toBe(0)
})
