// What a turn leaves in its channel. Each of these is part of a step's commit, and so happens once.
import type { Sql } from '../engine/db.ts'
import { amend } from '../engine/lifecycle.ts'
import type { Outcome } from '../engine/records.ts'
import type { Transaction } from '../engine/transaction.ts'
import type { Runtime } from '../runtime/runtime.ts'
import { time } from '../runtime/views.ts'
import { amendChannel, enter, type Room } from './channel.ts'
import { post } from './post.ts'
import { sessionIdOf } from './seat.ts'
import type { CompactionView } from './shapes.ts'
import { readTask } from './task.ts'
import { amendTurn, readTurn, setToken, type Turn } from './turn.ts'
import { actorOf } from './wake.ts'
import { workspaceOf } from './workspace.ts'

/** Nothing, for a run that someone started in the session by another way: its answer is theirs. */
async function enterTurn(runtime: Runtime, tx: Transaction, runId: string) {
  const seen = await readTurn(tx.sql, runId)
  const room = seen && (await enter(runtime, tx, seen.channelId))
  const turn = room && (await readTurn(tx.sql, runId))
  return turn && { room, turn }
}

async function say(room: Room, turn: Turn, body: string): Promise<void> {
  const { replyTo, taskId } = turn
  await post(room, { by: await actorOf(room, turn), body, replyTo, taskId })
}

export async function postQuestion(
  runtime: Runtime,
  tx: Transaction,
  runId: string,
  question: string,
) {
  const entered = await enterTurn(runtime, tx, runId)
  if (!entered) return
  await amendTurn(entered.room, entered.turn, { asking: true })
  await say(entered.room, entered.turn, question)
}

interface End {
  runId: string
  outcome: Outcome
  shared: boolean
}

export async function endTurn(runtime: Runtime, tx: Transaction, { runId, outcome, shared }: End) {
  const entered = await enterTurn(runtime, tx, runId)
  if (!entered) return
  const { room, turn } = entered
  const output = outcome.status === 'completed' && !shared ? outcome.output : ''
  const reply = typeof output === 'string' ? output.trim() : ''
  const ending = { ...endingOf(outcome, shared), posted: reply !== '' }
  await amendTurn(room, turn, { ending, call: undefined })
  await setToken(room, runId, null)
  if (ending.posted) await say(room, turn, reply)

  const compaction = await compactionIn(tx.sql, runId)
  if (compaction) {
    const others = room.channel.compactions.filter(({ agent }) => agent !== turn.agent)
    await amendChannel(room, { compactions: [...others, { ...compaction, agent: turn.agent }] })
  }
  // The task may have been isolated meanwhile, and the next turn may already be queued.
  const task = turn.taskId === null ? undefined : await readTask(tx.sql, turn.taskId)
  if (task)
    await amend(tx, sessionIdOf(turn), { workspace: workspaceOf(runtime, room.channel, task) })
}

export function endingOf(
  outcome: Outcome,
  shared: boolean,
): Omit<NonNullable<Turn['ending']>, 'posted'> {
  if (outcome.status === 'completed')
    return { status: shared ? 'superseded' : 'responded', detail: null }
  const detail = outcome.status === 'failed' ? outcome.error.message : 'The turn was cancelled.'
  return { status: 'failed', detail }
}

export async function compactionIn(sql: Sql, runId: string): Promise<CompactionView | undefined> {
  const event = await sql.get<{ at: number; data: string }>(
    "SELECT at, data FROM events WHERE run_id = ? AND type = 'compaction' ORDER BY seq DESC LIMIT 1",
    [runId],
  )
  if (!event) return undefined
  const { status } = JSON.parse(event.data) as { status: string }
  return { runId, status, at: time(event.at) }
}
