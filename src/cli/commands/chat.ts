import { createInterface } from 'node:readline'
import type { AgentView, RunView } from '../../runtime/views.ts'
import { runPath, withClient } from '../client.ts'
import { CliError, EXIT } from '../exit.ts'
import { follow, report } from '../follow.ts'
import { interruptible } from '../signals.ts'
import { isInteractive, tell } from '../terminal.ts'
import { surroundingsOf } from './run.ts'

/** Lines that arrive this close together were pasted, and are one message. */
const PASTE_MS = 20

export const chat = withClient(async (client, invocation) => {
  const path = `/agents/${encodeURIComponent(invocation.word(0))}`
  const { name, error } = await client.get<AgentView>(path)
  if (error) throw new CliError('invalid_definition', error)
  if (isInteractive()) tell(`Chatting with ${name}. Ctrl-C stops an answer, Ctrl-D leaves.`, 'dim')

  let sessionId = invocation.text('session')
  if (sessionId !== undefined) await client.get(`/sessions/${encodeURIComponent(sessionId)}`)
  let exit = EXIT.done
  const lines = isInteractive()
    ? typedLines()
    : createInterface({ input: process.stdin })[Symbol.asyncIterator]()
  for await (const message of lines) {
    if (message.trim() === '') continue
    const request = { ...surroundingsOf(invocation), message, sessionId }
    const turn = await client.post<RunView>(`${path}/chat`, request, { wait: 0 })
    sessionId = turn.sessionId
    const cancel = () => void client.post(runPath(turn.id, 'cancel')).catch(() => {})
    const code = await report(
      client,
      invocation,
      await interruptible(cancel, () => follow(client, turn)),
    )
    // A later line may answer what a turn needed, but it does not undo a failure.
    if (exit !== EXIT.failed) exit = code
  }
  if (sessionId)
    tell(`To go on later: ${invocation.suggest('chat', name, '--session', sessionId)}`, 'dim')
  return isInteractive() ? EXIT.done : exit
})

/** The terminal is ours only while a line is typed, so that an approval can ask in between. */
async function* typedLines(): AsyncGenerator<string> {
  const history: string[] = []
  for (;;) {
    const reader = createInterface({
      input: process.stdin,
      output: process.stderr,
      prompt: '\n> ',
      history,
    })
    const typed: string[] = []
    let timer: NodeJS.Timeout | undefined
    reader.on('line', (line) => {
      typed.push(line)
      clearTimeout(timer)
      timer = setTimeout(() => reader.close(), PASTE_MS)
    })
    reader.prompt()
    await new Promise((resolve) => reader.on('close', resolve))
    if (typed.length === 0) return tell('')
    yield [...typed, reader.line].join('\n').trimEnd()
  }
}
