// Stays with a run until it has settled, asking the person at the terminal whatever it needs.
import type { EventView, Page, RunView } from '../runtime/views.ts'
import { askPerson } from './ask-person.ts'
import { runPath, type Client } from './client.ts'
import { outputText, whatItNeeds } from './describe.ts'
import { codeOf, EXIT } from './exit.ts'
import type { Invocation } from './invocation.ts'
import { Progress } from './progress.ts'
import { isInteractive, print, printJson, tell } from './terminal.ts'

const POLL_SECONDS = 600
const RECENT_TURNS = 20

/** `after` is the last event that the person has already seen. */
export async function follow(client: Client, start: RunView, after = 0): Promise<RunView> {
  const progress = new Progress(client, start.id, after)
  const ahead = after === 0 ? await progressAhead(client, start) : undefined
  for (let run = start; ;) {
    const work = () => progress.during(() => settled(client, run))
    run = await (ahead?.during(work) ?? work())
    if (!run.waiting || !isInteractive()) return run
    const blocker = await blockerOf(client, run)
    const response = await askPerson(blocker)
    if (!response) return run
    await client.post(runPath(blocker.id, 'respond'), response).catch((error: unknown) => {
      if (codeOf(error) !== 'stale_wait') throw error
      tell('That was answered elsewhere in the meantime.', 'yellow')
    })
    run = await client.get<RunView>(runPath(run.id))
  }
}

/** A chat message that answers or denies is taken in by the turn under way, which does the work. */
async function progressAhead(client: Client, turn: RunView): Promise<Progress | undefined> {
  const { id, mode, sessionId, createdAt } = turn
  if (mode !== 'chat') return undefined
  const { items } = await client.get<Page<RunView>>('/runs', { sessionId, limit: RECENT_TURNS })
  const active = items.findLast(({ endedAt }) => endedAt === null || endedAt > createdAt)
  if (!active || active.id === id) return undefined
  const events = await client.all<EventView>(runPath(active.id, 'events'))
  return new Progress(client, active.id, events.findLast(({ at }) => at < createdAt)?.seq)
}

async function settled(client: Client, start: RunView): Promise<RunView> {
  let run = start
  let host = client.hosted
  while (!run.settled) {
    // The command that served us has left, and this one now has to advance the run itself.
    if (client.hosted !== host) await client.post(runPath(run.id, 'resume'))
    host = client.hosted
    run = await client.get<RunView>(runPath(run.id), { wait: host ? POLL_SECONDS : 5 })
  }
  return run
}

/** The run that needs a person: this one, or one that it waits for. */
export async function blockerOf(client: Client, run: RunView): Promise<RunView> {
  const runId = run.settled && run.waiting?.reason === 'agent' && run.waiting.detail.runId
  return typeof runId === 'string' ? client.get<RunView>(runPath(runId)) : run
}

/** Prints how a settled run stands, and returns the exit code for it. */
export async function report(
  client: Client,
  invocation: Invocation,
  run: RunView,
): Promise<number> {
  const json = invocation.flag('json')
  if (json) printJson(run)
  if (run.status === 'completed') {
    if (!json) print(outputText(run))
    return EXIT.done
  }
  if (run.waiting) {
    tell(whatItNeeds(await blockerOf(client, run), invocation), 'yellow')
    return EXIT.needsPerson
  }
  tell(run.error ? `Failed (${run.error.code}): ${run.error.message}` : 'Cancelled.', 'red')
  return EXIT.failed
}

/** What a command does once it has set a run going. */
export async function seeThrough(
  client: Client,
  invocation: Invocation,
  run: RunView,
  after = 0,
): Promise<number> {
  if (!invocation.flag('detach'))
    return report(client, invocation, await follow(client, run, after))
  if (invocation.flag('json')) printJson(run)
  else print(run.id)
  return EXIT.done
}
