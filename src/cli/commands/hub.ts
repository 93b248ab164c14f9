// The commands of whoever runs a hub. They need its folder, and no project.
import { randomBytes } from 'node:crypto'
import { once } from 'node:events'
import { createServer } from 'node:http'
import { isAblyKey } from '../../definitions/remote.ts'
import { HubStore } from '../../hub/store.ts'
import { wrongCall } from '../exit.ts'
import type { Invocation } from '../invocation.ts'
import { listen } from '../listen.ts'
import { complain, print, printJson, tell } from '../terminal.ts'

const PORT = 5051

export async function start(invocation: Invocation): Promise<void> {
  const address = { host: invocation.text('host') ?? '127.0.0.1', port: invocation.port() ?? PORT }
  const ablyKey = process.env.ABLY_API_KEY?.trim()
  if (ablyKey && !isAblyKey(ablyKey))
    throw wrongCall('ABLY_API_KEY must be a whole key: name:secret.')
  const { createHub } = await import('../../hub/service.ts')
  await withStore(invocation, async (store) => {
    const http = createServer(createHub({ store, ablyKey, report: complain }))
    const stopped = Promise.race(['SIGINT', 'SIGTERM'].map((signal) => once(process, signal)))
    print(await listen(http, address))
    if (!ablyKey) tell('ABLY_API_KEY is not set, so this hub issues no Ably tokens.', 'yellow')
    await stopped
    http.close().closeAllConnections()
  })
}

export async function token(invocation: Invocation): Promise<void> {
  const user = invocation.text('user') ?? `user-${randomBytes(6).toString('hex')}`
  if (!/^[\w.@+-]{1,64}$/.test(user)) {
    throw wrongCall('--user takes up to 64 letters, digits and . @ + _ -')
  }
  const created = await withStore(invocation, (store) => store.createToken(user))
  if (invocation.flag('json')) return printJson({ user, token: created })
  print(created)
  tell(`This is a token of ${user}. The hub keeps only its hash, and cannot show it again.`, 'dim')
}

export async function revoke(invocation: Invocation): Promise<void> {
  const revoked = await withStore(invocation, (store) => store.revoke(invocation.word(0)))
  if (revoked === 0) throw wrongCall('The hub has no such token, and no user of that name has one.')
  if (invocation.flag('json')) printJson({ revoked })
  else print(`Revoked ${revoked} ${revoked === 1 ? 'token' : 'tokens'}.`)
}

async function withStore<T>(invocation: Invocation, use: (store: HubStore) => T | Promise<T>) {
  const store = new HubStore(invocation.required('data'))
  try {
    return await use(store)
  } finally {
    store.close()
  }
}
