// A hosted agent's client of the gateway. It runs many times a turn, so it loads next to nothing, and
// leaves every rule to the gateway.
import { readFileSync } from 'node:fs'
import { channelSkill, type Credentials } from '../../channels/skill.ts'
import { brand } from '../../definitions/brand.ts'
import { messageOf } from '../../definitions/error.ts'
import { exchange } from '../exchange.ts'
import { CliError, codeOf, EXIT, wrongCall } from '../exit.ts'
import type { Invocation } from '../invocation.ts'
import { print, printJson, tell } from '../terminal.ts'

/** The arguments that each command takes as words. `?` may be left out; `…` takes the rest. */
const WORDS: Record<string, string[]> = {
  health: [],
  bootstrap: [],
  whoami: [],
  users: [],
  draft: [],
  history: [],
  send: ['body…'],
  mention: ['to', 'body…'],
  'task list': [],
  'task create': ['title?'],
  'task get': ['taskId?'],
  'task history': ['taskId?'],
  'task update': ['taskId?'],
  'task set-property': ['taskId?', 'key', 'value'],
  'task delete-property': ['taskId?', 'key'],
}

export async function channel(invocation: Invocation): Promise<number | void> {
  const naming = invocation.word(0) === 'task' ? 2 : 1
  const name = invocation.words.slice(0, naming).join(' ')
  if (name === 'skill') return print(channelSkill())
  const given = wordsOf(name, invocation.words.slice(naming))
  const options = optionsOf(invocation)
  const { url, token, channelId, turnExecutionId } = credentialsIn(invocation.required('gateway'))
  if ('body' in given) options.turnExecutionId ??= turnExecutionId

  const post = { method: 'POST', headers: { authorization: `Bearer ${token}` } }
  const address = `${url}/channels/${channelId}/${name.replace(' ', '/')}`
  const { status, body } = await (
    name === 'health'
      ? exchange(`${url}/health`, {})
      : exchange(address, post, { ...options, ...given })
  ).catch((error: unknown) => {
    throw new CliError('gateway_unreachable', `gateway_unreachable: ${messageOf(error)}`)
  })
  if (status === 200 || invocation.flag('json')) printJson(body)
  if (status === 200) return EXIT.done
  const { code, message } = (body as { error: { code: string; message: string } }).error
  tell(`${brand.command}: ${code}: ${message}`, 'red')
  return code === 'invalid_request' ? EXIT.wrongCall : EXIT.failed
}

function wordsOf(name: string, words: string[]): Record<string, string> {
  const all = Object.hasOwn(WORDS, name) ? WORDS[name] : undefined
  if (!all)
    throw wrongCall(`There is no command "${name}". There are: ${Object.keys(WORDS).join(', ')}.`)
  const slots = words.length < all.length ? all.filter((slot) => !slot.endsWith('?')) : all
  const open = slots.at(-1)?.endsWith('…')
  if (words.length < slots.length || (words.length > slots.length && !open)) {
    const usage = all.map((slot) => (slot.endsWith('?') ? `[${slot.slice(0, -1)}]` : `<${slot}>`))
    throw wrongCall(
      `Usage: ${[brand.command, 'channel --gateway <file>', name, ...usage].join(' ')}`,
    )
  }
  return Object.fromEntries(
    slots.map((slot, at) => [
      slot.replace(/[?…]$/, ''),
      words.slice(at, slot.endsWith('…') ? undefined : at + 1).join(' '),
    ]),
  )
}

/** What was not given is undefined, and so is not sent. */
function optionsOf(invocation: Invocation) {
  const assignee = invocation.text('assignee')
  const interval = invocation.number('heartbeat-ms')
  return {
    before: invocation.text('before'),
    after: invocation.text('after'),
    limit: invocation.number('limit'),
    cursor: invocation.number('cursor'),
    replyTo: invocation.text('reply-to'),
    turnExecutionId: invocation.text('turn'),
    title: invocation.text('title'),
    description: invocation.text('description'),
    status: invocation.text('status'),
    assignee: assignee === '' ? null : assignee,
    heartbeatIntervalMs: interval === 0 ? null : interval,
    heartbeatPrompt: invocation.text('heartbeat-prompt'),
  }
}

function credentialsIn(file: string): Credentials {
  let found: Partial<Credentials> | null = null
  try {
    found = JSON.parse(readFileSync(file, 'utf8')) as Partial<Credentials> | null
  } catch (error) {
    // A turn's file goes with its token.
    if (codeOf(error) === 'ENOENT') {
      throw new CliError(
        'invalid_token',
        `invalid_token: There is no ${file}. Use the file that this turn's prompt names.`,
      )
    }
  }
  if (found?.url && found.token) return found as Credentials
  throw wrongCall(`${file} cannot be read as a gateway's credential file.`)
}
