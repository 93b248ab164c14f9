import { resolve } from 'node:path'
import { withClient } from '../client.ts'
import { print, printJson } from '../terminal.ts'

/** The server makes the copy, since nobody else can read a database that it holds. */
export const backup = withClient(async (client, invocation) => {
  const file = resolve(invocation.word(0))
  const made = await client.post<{ bytes: number }>('/backup', { file })
  if (invocation.flag('json')) printJson(made)
  else print(`Saved ${(made.bytes / 1e6).toFixed(1)} MB to ${file}`)
})
