// A long job for a scripted model, and ways to look at what became of its transcript.
import { expect } from 'vitest'
import { readEntries } from '../../../src/engine/journal.ts'
import { startApp, type App, type AppOptions } from '../../support/app.ts'
import { call, type Answer, type Request, type Script } from '../../support/model-server.ts'
import { customTool, hiddenAgentOf, usualHidden } from '../../support/project.ts'

export const PNG = Buffer.from('89504e470d0a1a0a0000', 'hex')

export const WORK = customTool(
  'work',
  `async ({ n, chars }) => 'step ' + n + ' done. ' + 'Some words. '.repeat(chars / 12)`,
  { replay: 'repeat' },
)

/** The last step that a request tells of, in a result or in a summary. */
export function stepOf({ raw }: Request) {
  return Math.max(0, ...(raw.match(/(?<=step )\d+(?= done)/g) ?? []).map(Number))
}

/** Calls `work` until `steps` are done. It goes by the request alone, so it outlasts any crash. */
export function job(steps: number, chars: number | ((n: number) => number) = 2000) {
  return (request: Request) => {
    const n = stepOf(request) + 1
    if (n > steps) return { text: 'Finished.' }
    return call('work', { n, chars: typeof chars === 'number' ? chars : chars(n) })
  }
}

export const summariser: Script = (request) =>
  isSummary(request) ? `So far: step ${stepOf(request)} done.` : usualHidden(request)

export const isSummary = (request: Request) => hiddenAgentOf(request) === 'compact'

export function refusal(message: string, status = 400): Answer {
  return { status, body: { error: { message } } }
}

export interface JobOptions extends AppOptions {
  /** What the settings say of the main model. `window` is what its server enforces. */
  contextWindow?: number
}

export function jobOptions({ contextWindow, settings, files, ...options }: JobOptions): AppOptions {
  const models = { ...settings?.models, main: { contextWindow, ...settings?.models?.main } }
  return {
    hidden: summariser,
    ...options,
    settings: { ...settings, models },
    files: { ...WORK, ...files },
  }
}

export const startJob = (options: JobOptions) => startApp(jobOptions(options))

export function entriesOf(app: App, { sessionId }: { sessionId: string }, ...kinds: string[]) {
  const condition = `kind IN (${kinds.map(() => '?').join()}) ORDER BY seq`
  return app.db().read((sql) => readEntries(sql, sessionId, condition, kinds)) as Promise<any[]>
}

export async function compactionsOf(app: App, run: { id: string }) {
  return (await app.events(run)).filter(({ type }) => type === 'compaction')
}

export async function modelCallsOf(app: App, run: { id: string }) {
  const steps = (await app.steps(run)).filter(({ name }) => name === 'call-model')
  return steps.map(({ detail }) => detail as any).filter(({ through }) => through)
}

export function extendsRequest(later: Request, earlier: Request) {
  return later.raw.startsWith(earlier.raw.slice(0, -']}'.length))
}

export function expectFinished(run: object) {
  expect(run).toMatchObject({ status: 'completed', output: 'Finished.', error: null })
}
