// How each agent of a channel stands, for someone who wonders why it has not answered.
import type { Sql } from '../engine/db.ts'
import { holdupOf } from '../engine/holdup.ts'
import { readRun } from '../engine/records.ts'
import { channelView, findChannel } from './channel.ts'
import { compactionIn, endingOf } from './outcome.ts'
import type { ChannelDetail, TurnView } from './shapes.ts'
import { lastTurnOf, type Turn } from './turn.ts'

export async function channelDetail(sql: Sql, id: string): Promise<ChannelDetail> {
  const channel = await findChannel(sql, id)
  const agentStates: ChannelDetail['agentStates'] = []
  for (const agent of channel.agents) {
    const turn = await lastTurnOf(sql, id, agent)
    const compaction =
      (turn && (await compactionIn(sql, turn.runId))) ??
      channel.compactions.find((it) => it.agent === agent)
    agentStates.push({
      agent,
      lastTurn: turn
        ? { runId: turn.runId, taskId: turn.taskId, ...(await standingOf(sql, turn)) }
        : null,
      lastCompaction: compaction
        ? { runId: compaction.runId, status: compaction.status, at: compaction.at }
        : null,
    })
  }
  return { ...channelView(channel), agentStates, wokeNobody: channel.wokeNobody }
}

async function standingOf(sql: Sql, turn: Turn): Promise<Omit<TurnView, 'runId' | 'taskId'>> {
  if (turn.ending) return turn.ending
  const run = await readRun(sql, turn.runId)
  // A run that is cancelled while queued ends without the channel being told.
  if (!run || run.outcome)
    return { ...endingOf(run?.outcome ?? { status: 'cancelled' }, false), posted: false }
  const waiting = (await holdupOf(sql, run)).blocker?.waiting
  if (!waiting) return { status: 'running', posted: false, detail: null }
  return waiting.reason === 'question'
    ? { status: 'blocked', posted: false, detail: waiting.detail.question as string }
    : { status: 'waiting', posted: false, detail: waiting.reason }
}
