// A task's heartbeat: a hidden run that sleeps, and whose end prompts the assignee and starts the
// next one, in one commit. So a restart neither loses a beat nor repeats one.
import { apply } from '../engine/effects.ts'
import { cancel } from '../engine/lifecycle.ts'
import type { Transaction } from '../engine/transaction.ts'
import { unfinishedIn } from '../engine/waits-for.ts'
import { end, next, wait, type Effect, type Workflow } from '../engine/workflow.ts'
import type { Runtime } from '../runtime/runtime.ts'
import { backgroundRun } from '../steps/background.ts'
import { DAEMONS_ROOT } from '../steps/daemon/daemon.ts'
import { enter, type Channel, type Room } from './channel.ts'
import { sessionIdOf } from './seat.ts'
import { readTask, type Task } from './task.ts'
import { wake } from './wake.ts'
import { beat } from './wording.ts'

export const HEARTBEAT_WORKFLOW = 'heartbeat'

interface Beat {
  channelId: string
  taskId: string
  pulse: number
  at: number
  due?: boolean
}

/** Whom the task prompts and how often, if it does. */
export function rhythmOf({ agents }: Channel, task: Task) {
  const { status, assignee: agent, heartbeatIntervalMs: everyMs } = task
  const live = status === 'open' || status === 'in_progress'
  return live && everyMs && agent && agents.includes(agent) ? { agent, everyMs } : undefined
}

const beatSessionOf = (task: Task) => `ses_beat${task.id}`

/** Calls off the beat that is set, and sets the one that the task now calls for. */
export async function resetHeartbeat(room: Room, task: Task): Promise<void> {
  const { tx } = room
  await tx.lockSession(beatSessionOf(task))
  for (const { id } of await unfinishedIn(tx.sql, beatSessionOf(task))) {
    const locked = await tx.lockRun(id)
    if (locked) await cancel(tx, locked.run)
  }
  await setBeat(room, task)
}

async function setBeat({ runtime, tx, channel }: Room, task: Task): Promise<void> {
  const rhythm = rhythmOf(channel, task)
  if (!rhythm) return
  const { channelId, id: taskId, pulse } = task
  const state: Beat = { channelId, taskId, pulse, at: tx.now + rhythm.everyMs }
  const sessionId = beatSessionOf(task)
  const run = { workflow: HEARTBEAT_WORKFLOW, agent: rhythm.agent, rootId: DAEMONS_ROOT, sessionId }
  const effects = backgroundRun(runtime.services, { ...run, step: 'sleep', state, urgent: true })
  for (const effect of effects) await apply(tx, effect, sessionId)
}

async function strike(runtime: Runtime, tx: Transaction, { channelId, taskId, pulse }: Beat) {
  const room = await enter(runtime, tx, channelId)
  const task = await readTask(tx.sql, taskId)
  const agent = task?.pulse === pulse && rhythmOf(room.channel, task)?.agent
  if (!task || !agent) return
  // Beats do not pile up behind an assignee that is at work, or waits for a person.
  const session = await tx.lockSession(sessionIdOf({ channelId, taskId, agent }))
  if (!session?.activeRunId)
    await wake(room, { agent, task, by: { kind: 'person' }, text: beat(task) })
  await setBeat(room, task)
}

export function heartbeatWorkflow(runtime: Runtime): Workflow<Beat> {
  return {
    steps: {
      sleep: {
        reach: () => 'store',
        run: async (state, { clock }) =>
          clock.now() < state.at
            ? wait('sleep', state, { reason: 'sleep', until: state.at })
            : next('close', { ...state, due: true }),
      },
      close: {
        reach: () => 'store',
        async run(state) {
          const prompt: Effect = { kind: 'write', perform: (tx) => strike(runtime, tx, state) }
          const effects = state.due ? [prompt] : []
          return end({ status: 'completed', output: null }, state, { effects })
        },
      },
    },
    closing: (state) => state,
  }
}
