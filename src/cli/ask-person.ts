import type { RespondRequest } from '../runtime/requests.ts'
import type { RunView } from '../runtime/views.ts'
import { describeApproval, suggestionsOf } from './describe.ts'
import { safe, tell } from './terminal.ts'

/** Nothing, if the person leaves it for later, or the wait is not one that takes an answer. */
export async function askPerson(run: RunView): Promise<RespondRequest | undefined> {
  const { waiting } = run
  const { select, text } = await import('@clack/prompts')
  const output = process.stderr

  if (waiting?.reason === 'question') {
    const question = safe(`${run.agent} asks: ${String(waiting.detail.question)}`)
    const message = await text({ message: question, output })
    return typeof message === 'string' && message.trim()
      ? { waitId: waiting.id, message }
      : undefined
  }
  if (waiting?.reason !== 'approval') return undefined

  tell(describeApproval(run), 'yellow')
  const allow = suggestionsOf(run)
  const always = {
    value: 'always',
    label: safe(`Yes, and for this session allow ${allow.join(', ')}`),
  }
  const options = [
    { value: 'later', label: 'Decide later' },
    { value: 'once', label: 'Yes, this once' },
    ...(allow.length > 0 ? [always] : []),
    { value: 'deny', label: 'No' },
  ]
  // A stray Enter, typed while the agent was working, must not approve anything.
  const choice = await select({ message: 'Allow it?', options, output })
  if (choice === 'once') return { waitId: waiting.id, approve: true }
  if (choice === 'always') return { waitId: waiting.id, approve: true, allow }
  if (choice !== 'deny') return undefined
  const message = await text({ message: 'Anything to tell the agent? (Enter for nothing)', output })
  return {
    waitId: waiting.id,
    approve: false,
    message: typeof message === 'string' ? message : undefined,
  }
}
