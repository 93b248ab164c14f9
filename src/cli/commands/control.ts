// The commands that answer or steer a run.
import type { ForkRequest, RespondRequest } from '../../runtime/requests.ts'
import type { EventView, RunView } from '../../runtime/views.ts'
import { runPath, withClient, type Client } from '../client.ts'
import { CliError, EXIT, wrongCall } from '../exit.ts'
import { blockerOf, follow, report, seeThrough } from '../follow.ts'
import type { Invocation } from '../invocation.ts'
import { print, printJson, tell } from '../terminal.ts'

const PAUSE_WAIT_SECONDS = 5

/** Acts on the run that needs a person, which may be a sub-agent, and goes on following the named one. */
async function unblock(
  client: Client,
  invocation: Invocation,
  act: (blocker: RunView) => Promise<unknown>,
) {
  const path = runPath(invocation.word(0))
  const run = await client.get<RunView>(path)
  const seen = invocation.flag('detach') ? [] : await client.all<EventView>(`${path}/events`)
  await act(await blockerOf(client, run))
  return seeThrough(client, invocation, await client.get<RunView>(path), seen.at(-1)?.seq)
}

function answering(
  reason: string,
  response: (invocation: Invocation) => Omit<RespondRequest, 'waitId'>,
) {
  return withClient((client, invocation) =>
    unblock(client, invocation, async ({ id, status, waiting }) => {
      if (waiting?.reason !== reason) {
        const now = waiting ? `waiting (${waiting.reason})` : status
        throw new CliError('stale_wait', `${id} has no ${reason} open. It is ${now}.`)
      }
      const waitId = invocation.text('wait-id') ?? waiting.id
      const answer = response(invocation)
      await client.post(runPath(id, 'respond'), { waitId, ...answer })
      if (reason !== 'approval') return
      tell(`${answer.approve ? 'Approved' : 'Denied'}: ${String(waiting.detail.label)}`, 'dim')
    }),
  )
}

export const approve = answering('approval', (invocation) => ({
  approve: true,
  message: invocation.text('message'),
  allow: invocation.list('allow'),
}))

export const deny = answering('approval', (invocation) => ({
  approve: false,
  message: invocation.text('message') ?? invocation.rest(1),
}))

export const respond = answering('question', (invocation) => ({ message: invocation.rest(1) }))

export function resume(invocation: Invocation): Promise<number> {
  if (invocation.flag('all') === (invocation.words.length === 1)) {
    throw wrongCall('Give either a run or --all.')
  }
  return withClient(invocation.flag('all') ? resumeAll : resumeOne)(invocation)
}

function resumeOne(client: Client, invocation: Invocation): Promise<number> {
  return unblock(client, invocation, async ({ id, endedAt }) => {
    if (endedAt !== null) return
    // A run that takes an answer is not resumed, but following it says what it needs.
    await client.post(runPath(id, 'resume')).catch(ignoring('not_resumable', 'run_ended'))
  })
}

async function resumeAll(client: Client, invocation: Invocation): Promise<number> {
  const parked = (await client.all<RunView>('/runs', { status: 'waiting' })).filter(({ waiting }) =>
    [
      'paused',
      'crash_loop',
      'retries_exhausted',
      ...(client.hosted ? ['backoff', 'sleep', 'agent'] : []),
    ].includes(waiting?.reason ?? ''),
  )
  // With no server, nothing else would advance the runs that a crash left.
  for (const status of client.hosted ? ['running', 'pending'] : []) {
    parked.push(...(await client.all<RunView>('/runs', { status })))
  }
  const runs: RunView[] = []
  for (const { id } of parked) {
    await client.post(runPath(id, 'resume')).catch(ignoring('not_resumable', 'run_ended'))
  }
  for (const { id } of parked) {
    const run = await client.get<RunView>(runPath(id))
    runs.push(invocation.flag('detach') ? run : await follow(client, run))
  }
  if (invocation.flag('json')) printJson({ items: runs, nextCursor: null })
  else print(runs.map(({ id, status }) => `${id} ${status}`).join('\n') || 'No run needs resuming.')
  if (runs.some(({ settled, waiting }) => settled && waiting)) return EXIT.needsPerson
  return runs.some(({ error }) => error) ? EXIT.failed : EXIT.done
}

function ignoring(...codes: string[]) {
  return (error: unknown) => {
    if (!(error instanceof CliError && codes.includes(error.code))) throw error
  }
}

function acknowledge(invocation: Invocation, run: RunView, words: string): void {
  if (invocation.flag('json')) printJson(run)
  else print(`${run.id} ${words}`)
}

export const pause = withClient(async (client, invocation) => {
  const run = await client.post<RunView>(runPath(invocation.word(0), 'pause'), undefined, {
    wait: PAUSE_WAIT_SECONDS,
  })
  const words = run.waiting?.reason === 'paused' ? 'is paused.' : 'will pause before its next step.'
  acknowledge(invocation, run, run.endedAt ? `ended first: it is ${run.status}.` : words)
})

export const cancel = withClient(async (client, invocation) => {
  const run = await client.post<RunView>(runPath(invocation.word(0), 'cancel'))
  acknowledge(invocation, run, run.endedAt ? `is ${run.status}.` : 'is being cancelled.')
})

export const signal = withClient(async (client, invocation) => {
  const [id = '', name = '', given] = invocation.words
  const run = await client.post<RunView>(runPath(id, 'signals', name), dataOf(given))
  // With no server, this process is what carries the woken run on.
  if (client.hosted && run.status !== 'waiting')
    return report(client, invocation, await follow(client, run))
  acknowledge(invocation, run, `has the signal ${name}.`)
  return EXIT.done
})

export const fork = withClient(async (client, invocation) => {
  const request: ForkRequest = {
    fromStep: invocation.number('step'),
    message: invocation.text('message'),
    model: invocation.text('model'),
    maxIterations: invocation.number('max-iterations'),
    maxDurationSeconds: invocation.number('max-seconds'),
    budget: { maxTokens: invocation.number('max-tokens'), maxCost: invocation.number('max-cost') },
  }
  const run = await client.post<RunView>(runPath(invocation.word(0), 'fork'), request)
  if (!invocation.flag('detach')) tell(`Forked as ${run.id}`, 'dim')
  return seeThrough(client, invocation, run)
})

/** What looks like JSON must be JSON. Anything else is text. */
export function dataOf(given = 'null'): unknown {
  try {
    return JSON.parse(given)
  } catch (error) {
    if (/^\s*[[{]/.test(given))
      throw wrongCall(`The data is not valid JSON: ${(error as Error).message}`)
    return given
  }
}
