import { once } from 'node:events'
import { mkdtempSync, rmSync } from 'node:fs'
import { createServer, type RequestListener } from 'node:http'
import type { AddressInfo } from 'node:net'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { expect, onTestFinished } from 'vitest'
import { ABLY_KEY } from '../../bench/src/ably-server.ts'
import { HubClient } from '../../src/hub/client.ts'
import { createHub } from '../../src/hub/service.ts'
import { HubStore } from '../../src/hub/store.ts'

export function scratch() {
  const folder = mkdtempSync(join(tmpdir(), 'khabot-'))
  onTestFinished(() => rmSync(folder, { recursive: true, force: true }))
  return folder
}

export async function serveOnLoopback(listener: RequestListener) {
  const server = createServer(listener)
  await once(server.listen(0, '127.0.0.1'), 'listening')
  onTestFinished(() => server.close().closeAllConnections())
  return `http://127.0.0.1:${(server.address() as AddressInfo).port}`
}

/** A hub in the test's process. */
export async function startHub() {
  const data = scratch()
  const store = new HubStore(data)
  const errors: unknown[] = []
  onTestFinished(() => {
    store.close()
    expect({ errors }).toEqual({ errors: [] })
  })
  const report = (error: unknown) => void errors.push(error)
  const url = await serveOnLoopback(createHub({ store, ablyKey: ABLY_KEY, report }))
  function user(name: string) {
    const login = { url, token: store.createToken(name) }
    const tokens = new HubClient({ ...login, url: `${url}/ably/token` })
    return { login, client: new HubClient(login), ablyToken: (id: string) => tokens.ablyToken(id) }
  }
  return { url, data, store, user }
}
