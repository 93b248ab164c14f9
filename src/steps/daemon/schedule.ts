import type { OutwardEffect } from '../../engine/effects.ts'
// The workflow of a daemon's schedule: a round, a wait, a round. A slot's tick and the next slot's
// time are one commit, which is why each slot has one tick whatever crashes.
import { treeTopic, type Sighting } from '../../engine/signals.ts'
import {
  end,
  next,
  wait,
  type Effect,
  type StepContext,
  type StepResult,
  type Workflow,
} from '../../engine/workflow.ts'
import { backgroundRun } from '../background.ts'
import { consume } from '../mail.ts'
import type { Services } from '../services.ts'
import { DAEMONS_ROOT, scheduleSessionOf, tickSessionOf, type ScheduleState } from './daemon.ts'
import { PERSON_PATIENCE_MS, Round } from './round.ts'

export const SCHEDULE_WORKFLOW = 'schedule'

const SIGNALS = ['reload', 'tree', 'event']
/** After so many rounds, a new run takes over, so that retention can remove this one's history. */
const ROUNDS_A_RUN = 500
const AFTER_A_BUG_MS = 60_000

type State = ScheduleState & { rounds?: number; notBefore?: number }

export function scheduleWorkflow(services: Services): Workflow<State> {
  async function schedule(state: State, context: StepContext): Promise<StepResult<State>> {
    if (state.notBefore && state.notBefore > context.clock.now()) {
      return wait('schedule', state, { reason: 'backoff', until: state.notBefore })
    }
    const mail = await context.mailbox(...SIGNALS)
    const sightings = (name: string) =>
      mail.flatMap((it) => (it.name === name ? (it.payload as Sighting) : []))
    const round = new Round(services, context, state)
    await round.begin()
    for (const sighting of sightings('tree')) await round.onTreeNews(sighting)
    await round.watchActiveTick()
    for (const sighting of sightings('event')) await round.onEvent(sighting)
    await round.serveSlot()

    const effects: Effect[] = [...mail.map(consume), ...round.effects]
    const report = { effects, detail: { notes: round.notes.slice(0, 20) } }
    const after = { ...round.state, rounds: (state.rounds ?? 0) + 1 }
    if (after.rounds >= ROUNDS_A_RUN) return next('close', after, report)
    const { nextAt, blocked } = after
    const until = blocked
      ? Math.min(nextAt ?? Infinity, blocked.since + PERSON_PATIENCE_MS)
      : nextAt
    return wait('schedule', after, { reason: 'sleep', signals: SIGNALS, until }, report)
  }

  return {
    steps: {
      schedule: { reach: () => 'store', run: schedule },
      close: {
        reach: () => 'store',
        async run({ rounds = 0, ...state }, { clock }) {
          // Only a bug ends a schedule early. It must go on all the same, but not in a tight loop.
          const notBefore = rounds < ROUNDS_A_RUN ? clock.now() + AFTER_A_BUG_MS : undefined
          const effects = startSchedule(services, { ...state, notBefore })
          return end({ status: 'completed', output: null }, state, { effects })
        },
      },
    },
    closing: (state) => state,
  }
}

export function startSchedule(services: Services, state: State): OutwardEffect[] {
  const sessionId = scheduleSessionOf(state.name)
  const run = { workflow: SCHEDULE_WORKFLOW, agent: state.name, sessionId, rootId: DAEMONS_ROOT }
  return [
    ...backgroundRun(services, { ...run, step: 'schedule', state, urgent: true }),
    { kind: 'subscribe', sessionId, name: 'tree', topics: [treeTopic(tickSessionOf(state.name))] },
  ]
}
