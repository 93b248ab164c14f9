import type { RunView } from '../../../src/runtime/views.ts'
import type { App } from '../../support/app.ts'
import { type Answer, turns, withoutNotes } from '../../support/model-server.ts'
import { customTool } from '../../support/project.ts'

/** A `once` tool that adds its `to` to the file `payments`. It tells the process, which is the test's. */
export const PAY = {
  payments: '',
  ...customTool(
    'pay',
    `async ({ to }, { workspace }) => {
      require('fs').appendFileSync(workspace + '/payments', to + '\\n')
      process.emit('paid')
      return 'Paid ' + to + '.'
    }`,
    { parameters: { type: 'object', properties: { to: { type: 'string' } }, required: ['to'] } },
  ),
}

export const ASK_TO_PAY = { permissions: { ask: ['pay'] } }

/** The model gives these replies, and then its answer. */
export const thenDone = (...answers: Answer[]) => turns(...answers, 'Done.')

/** The results in the model's latest request. */
export const resultsOf = ({ model }: Pick<App, 'model'>) =>
  model.requests.at(-1)!.results.map(withoutNotes)

/** Answers the wait that `run` shows, and gives the run once it has settled again. */
export async function answer(app: App, run: RunView, response: object) {
  await app.act(run, 'respond', { waitId: run.waiting?.id, ...response })
  return app.settled(run)
}

export const approve = (app: App, run: RunView, more?: object) =>
  answer(app, run, { approve: true, ...more })

/** Denies all that a run asks for, and gives what it asked. */
export async function denyAll(app: App, start: RunView) {
  const asked: any[] = []
  for (let run = start; run.waiting; run = await answer(app, run, { approve: false })) {
    asked.push(run.waiting.detail.arguments)
  }
  return asked
}

export function hook(matcher: string, command: string, more?: object) {
  return { matcher, hooks: [{ type: 'command', command, ...more }] }
}

/** A hook's command that prints this reply. */
export const replying = (hookSpecificOutput: object) =>
  `echo '${JSON.stringify({ hookSpecificOutput })}'`
