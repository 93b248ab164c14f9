import { readFileSync } from 'node:fs'
import { CliError } from '../exit.ts'
import type { Invocation } from '../invocation.ts'
import { findServer } from '../presence.ts'
import { print, printJson, tell } from '../terminal.ts'

/** The secret is in the fragment, which a browser sends to no server and so to no log. */
export async function openConsole(invocation: Invocation): Promise<void> {
  const presence = await findServer(invocation.project)
  if (!presence || presence.passing) {
    const advice = `The console needs a running server. Start one: ${invocation.suggest('start')}`
    throw new CliError('server_gone', advice)
  }
  const secret = readFileSync(presence.secretFile, 'utf8').trim()
  const url = `${presence.url}/console/#secret=${encodeURIComponent(secret)}`
  if (invocation.flag('json')) return printJson({ url })
  print(url)
  tell('This link signs in, so keep it to yourself. Links from within the console are safe.', 'dim')
}
