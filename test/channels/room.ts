// A channel, in the words that tests need.
import { readFileSync } from 'node:fs'
import type { StepContext } from '../../src/engine/workflow.ts'
import type { apiOver } from '../support/api.ts'
import type { App } from '../support/app.ts'

export type Room = Awaited<ReturnType<typeof openRoom>>

export async function openRoom(
  app: ReturnType<typeof apiOver>,
  agents: string[],
  more: object = {},
) {
  const { id } = await app.post('/channels', { name: 'lobby', agents, ...more })
  const path = `/channels/${id}`
  const say = (body: string, rest: object = {}) =>
    app.post(`${path}/messages`, { author: 'ada', body, ...rest })

  /** Resolves once every run has settled, those that the others started included. */
  async function quiet() {
    for (let known = -1; ;) {
      const runs = await app.all('/runs')
      if (runs.length === known) return runs
      known = runs.length
      for (const run of runs) if (!run.settled) await app.settled(run)
    }
  }
  return {
    id,
    path,
    say,
    quiet,
    /** Says it, lets everyone finish, and gives the names of those whom it woke. */
    async wakes(...said: Parameters<typeof say>) {
      const { woke } = await say(...said)
      await quiet()
      return woke.map(({ agent }: any) => agent)
    },
    messages: (taskId?: string) => app.all(`${path}/messages${taskId ? `?taskId=${taskId}` : ''}`),
    task: (rest: object = {}) => app.post(`${path}/tasks`, { title: 'Fix it', ...rest }),
    async lastTurn(agent: string) {
      const { agentStates } = await app.get(path)
      return agentStates.find((state: any) => state.agent === agent).lastTurn
    },
  }
}

export function gatewayIn(prompt: string) {
  const file = /gateway file: (.*)/.exec(prompt)![1]
  const credentials = JSON.parse(readFileSync(file, 'utf8'))
  const { url, token, channelId, turnExecutionId } = credentials
  /** Gives the answer, or the status and code of the refusal. */
  async function ask(
    command: string,
    args: object = {},
    { headers = {}, channel = channelId } = {},
  ) {
    const response = await fetch(`${url}/channels/${channel}/${command}`, {
      method: 'POST',
      headers: { authorization: `Bearer ${token}`, ...headers },
      body: JSON.stringify(args),
    })
    const body: any = await response.json()
    return response.ok ? body : `${response.status} ${body.error.code}`
  }
  const send = (body: string, more: object = {}) => ask('send', { body, turnExecutionId, ...more })
  return { file, credentials, ask, send }
}

/** The gateway as a hosted agent would get it for this run, without the cost of a process. */
export async function gatewayFor(app: App, runId: string) {
  const { services, engine } = (await app.server()).runtime
  const context = { run: { id: runId }, read: (body) => engine.db.read(body) } as StepContext
  return gatewayIn(await services.venue!.header(context))
}
