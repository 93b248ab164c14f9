// Several agents behind one model server, each with a script of its own.
import type { RunView } from '../../../src/runtime/views.ts'
import { startApp, type App, type AppOptions } from '../../support/app.ts'
import { withoutNotes, type Request, type Script } from '../../support/model-server.ts'
import { agentOf } from '../../support/project.ts'
import { gate } from '../../support/waiting.ts'

export type Cast = Record<string, Script>

/** `agents` in the options gives an agent.json to those that need one. */
export function cast(scripts: Cast, options: AppOptions = {}): AppOptions {
  const plain = Object.keys(scripts).filter((name) => name !== 'explore')
  return {
    ...options,
    agents: { ...Object.fromEntries(plain.map((name) => [name, {}])), ...options.agents },
    script: (request) => scripts[agentOf(request)!](request),
  }
}

export const startCast = (scripts: Cast, options?: AppOptions) => startApp(cast(scripts, options))

export function requestsOf(app: Pick<App, 'model'>, agent: string) {
  return app.model.requests.filter((request) => agentOf(request) === agent)
}

/** The results in the agent's latest request. */
export function resultsOf(app: Pick<App, 'model'>, agent: string) {
  return requestsOf(app, agent).at(-1)!.results.map(withoutNotes)
}

/** Oldest first. */
export async function runsOf(app: Pick<App, 'all'>, agent: string): Promise<RunView[]> {
  return (await app.all(`/runs?agent=${agent}`)).reverse()
}

/** The id that the first call of the run gave back. */
export const firstId = ({ results }: Request) => /run_\w+/.exec(results[0])![0]

export const count = (text: string, part: string) => text.split(part).length - 1

/** An answer that is held back: `asked` once the model has the request, sent on `release`. */
export function held(answer: ReturnType<Script>) {
  const [asked, released] = [gate(), gate()]
  const script: Script = async () => {
    asked.open()
    await released.opened
    return answer
  }
  return { script, asked: asked.opened, release: () => released.open() }
}

/** Resolves once every run has ended, those that were started in the meantime too. */
export async function allEnded(app: Pick<App, 'all' | 'until'>): Promise<RunView[]> {
  for (;;) {
    const runs: RunView[] = await app.all('/runs')
    const open = runs.find(({ endedAt }) => !endedAt)
    if (!open) return runs.reverse()
    await app.until(open, ({ endedAt }) => endedAt)
  }
}
