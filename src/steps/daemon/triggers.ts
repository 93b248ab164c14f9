// Which runs' news starts a tick.
import { excerpt } from '../../context/excerpt.ts'
import { MODES } from '../../definitions/agent.ts'
import { triggersOf, type DaemonSettings, type Trigger } from '../../definitions/daemon.ts'
import type { Sql } from '../../engine/db.ts'
import { readRun, type Run } from '../../engine/records.ts'
import { modeTopic, type Sighting } from '../../engine/signals.ts'
import { givenTo } from '../given.ts'
import type { AgentState } from '../state.ts'
import { outputText } from '../task-report.ts'
import type { Occasion } from './tick.ts'

/** Daemons in a row that may set each other off. */
const LONGEST_CHAIN = 8
const QUOTED_CHARS = 4000

const TOPICS: Record<Trigger['event'], string[]> = {
  'task.completed': [modeTopic('task', 'completed')],
  'task.failed': [modeTopic('task', 'failed')],
  'task.needs_person': [modeTopic('task', 'waiting')],
  'agent.error': MODES.map((mode) => modeTopic(mode, 'failed')),
}

export function topicsOf(daemon: DaemonSettings): string[] {
  return [...new Set(triggersOf(daemon).flatMap(({ event }) => TOPICS[event]))]
}

/**
 * The occasion that a sighting is for this daemon, if any. A daemon is never triggered by what it
 * had a part in causing, so neither one nor several can keep themselves going.
 */
export async function occasionOf(
  sql: Sql,
  name: string,
  daemon: DaemonSettings,
  { runId, waitId }: Sighting,
): Promise<(Occasion & { run: Run }) | undefined> {
  const run = await readRun(sql, runId)
  if (!run || run.waiting?.id !== waitId || run.waiting?.reason === 'paused') return undefined
  const { causes } = run.state as AgentState
  if (causes.includes(name) || causes.length >= LONGEST_CHAIN) return undefined

  const { input, tags } = await givenTo(sql, runId)
  const trigger = triggersOf(daemon).find(
    ({ event, agent = run.agent, tag }) =>
      TOPICS[event].includes(modeTopic(run.mode, run.status)) &&
      agent === run.agent &&
      (!tag || tags.includes(tag)),
  )
  if (!trigger) return undefined

  const { id, agent, mode, outcome, waiting } = run
  const payload = {
    event: trigger.event,
    run: {
      id,
      agent,
      mode,
      tags,
      input: excerpt(input, QUOTED_CHARS),
      output:
        outcome?.status === 'completed' ? excerpt(outputText(outcome), QUOTED_CHARS) : undefined,
      error: outcome?.status === 'failed' ? outcome.error : undefined,
      waiting: waiting ? needOf(run) : undefined,
    },
  }
  return { kind: 'event', text: JSON.stringify(payload, null, 1), causes, run }
}

/** What a run that waits for a person wants, in a line. */
export function needOf({ waiting }: Run): string {
  const { label, question, error } = waiting?.detail ?? {}
  const detail = label ?? question ?? error
  return typeof detail === 'string'
    ? `${waiting?.reason}: ${excerpt(detail, 500)}`
    : String(waiting?.reason)
}
