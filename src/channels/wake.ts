// Starts a turn: an ordinary chat run, queued in the agent's session for the thread.
import type { Image } from '../context/entries.ts'
import type { Agent } from '../definitions/agent.ts'
import { DefinitionError } from '../definitions/error.ts'
import { apply } from '../engine/effects.ts'
import { amend, resume } from '../engine/lifecycle.ts'
import { readRun, type Run } from '../engine/records.ts'
import { launchIn } from '../runtime/admit.ts'
import { runnable } from '../runtime/create.ts'
import { NO_HERITAGE } from '../steps/launch.ts'
import { send } from '../steps/mail.ts'
import type { AgentState } from '../steps/state.ts'
import { MAX_HOPS } from '../steps/team.ts'
import type { Room } from './channel.ts'
import { lastSeq, readRange } from './messages.ts'
import { markSeen, seenAt, sessionIdOf, type Seat } from './seat.ts'
import type { Message, Silence } from './shapes.ts'
import type { Task } from './task.ts'
import { amendTurn, insertTurn, readTurn, type Turn } from './turn.ts'
import { catchUp } from './wording.ts'
import { workspaceOf } from './workspace.ts'

const CATCH_UP = 20

/** Who acts. `hops` counts the agents' turns in a row that led to the act. */
export type Actor =
  | { kind: 'person'; name?: string; hops?: undefined; runId?: undefined }
  | { kind: 'agent'; name: string; hops: number; runId: string }

export async function actorOf({ tx }: Room, { agent, runId }: Turn) {
  const state = (await readRun(tx.sql, runId))?.state as AgentState | undefined
  return { kind: 'agent', name: agent, runId, hops: (state?.hops ?? 0) + 1 } as const
}

export interface Summons {
  agent: string
  task: Task | undefined
  by: Actor
  text: string
  images?: Image[]
  /** The message that calls for the turn, if one does. It is not yet stored. */
  message?: Pick<Message, 'id' | 'seq' | 'body'>
}

/** Returns the run's id, or why there is none. */
export async function wake(room: Room, summons: Summons): Promise<string | Silence> {
  const { runtime, tx, channel } = room
  const { task, by, message, images } = summons
  const { hops = 0 } = by
  const seat: Seat = { channelId: channel.id, taskId: task?.id ?? null, agent: summons.agent }
  const silence = (reason: Silence['reason'], detail: string) => ({
    agent: seat.agent,
    reason,
    detail,
  })
  if (hops > MAX_HOPS)
    return silence('hop_limit', `Agents have woken each other ${MAX_HOPS} times in a row.`)

  let agent: Agent
  try {
    agent = runnable(runtime, seat.agent, 'chat')
  } catch (error) {
    if (!(error instanceof DefinitionError)) throw error
    return silence('agent_unavailable', runtime.services.secrets().redact(error.message))
  }

  const id = sessionIdOf(seat)
  const session = await tx.lockSession(id)
  const active = session?.activeRunId ? await readRun(tx.sql, session.activeRunId) : undefined
  const asking = active && (await questionOf(room, active))
  if (asking && by.kind === 'agent')
    return silence('blocked', 'It waits for a person to answer its question.')
  const spoken = by.kind === 'person' && message !== undefined
  if (spoken && asking) await amendTurn(room, asking, { asking: false })
  if (spoken && active?.waiting?.reason === 'retries_exhausted' && !active.request)
    await resume(tx, active)

  const workspace = workspaceOf(runtime, channel, task)
  // A turn under way keeps its folder. The session is moved when that one ends.
  if (session && !active) await amend(tx, id, { workspace })
  const title = task ? `${channel.name}: ${task.title}` : channel.name
  // A session that was deleted has seen nothing.
  if (!session) await markSeen(tx.sql, seat, 0)
  const text = (await unseen(room, seat, message?.seq)) + summons.text
  const from = by.kind === 'agent' ? by.name : undefined
  const runId = await launchIn(tx, runtime, {
    agent,
    mode: 'chat',
    session: { id, data: { workspace, allow: [], title, venue: seat } },
    message: { text, images, from, letter: from !== undefined },
    input: message?.body ?? summons.text,
    // The channel's own session holds the attachments.
    heritage: { ...NO_HERITAGE, hops, sessions: [channel.id] },
    // Only an answer interjects: in a room, a remark must not deny an approval.
    nudge: active && { runId: active.id, name: spoken && asking ? 'interjection' : 'nudge' },
    tags: [`channel:${channel.id}`],
  })
  await offerToQueue(room, id, runId)
  // A reply to an agent would wake it, and so would its reply to that. Agents mention instead.
  await insertTurn(room, { ...seat, runId, replyTo: spoken ? message.id : null })
  return runId
}

/**
 * Invites the next turn to begin to take the message in, in case the active one does not. With a turn
 * for every message, three agents that mention each other would double their work at each hop.
 * The first unread input may be the active turn's own, hence two.
 */
async function offerToQueue({ tx }: Room, sessionId: string, runId: string): Promise<void> {
  const ahead = await tx.sql.all<{ id: string }>(
    `SELECT run_id AS id FROM signals WHERE session_id = ? AND name = 'input' AND run_id <> ?
     ORDER BY seq LIMIT 2`,
    [sessionId, runId],
  )
  for (const { id } of ahead)
    await apply(tx, send({ sessionId, runId: id }, 'nudge', { runId }), sessionId)
}

/** The run's turn, if it is blocked on a question. That is posted one commit before the run parks. */
async function questionOf({ tx }: Room, { id, waiting, step }: Run): Promise<Turn | undefined> {
  const turn = await readTurn(tx.sql, id)
  return (waiting ? waiting.reason === 'question' : step === 'join' && turn?.asking)
    ? turn
    : undefined
}

/** What was said in the thread since the agent's last turn in it. From now on it counts as seen. */
async function unseen(room: Room, seat: Seat, through: number | undefined): Promise<string> {
  const { sql } = room.tx
  const { channelId, taskId, agent } = seat
  const after = await seenAt(sql, seat)
  const page = await readRange(sql, channelId, { taskId, after, keep: 'newest', limit: CATCH_UP })
  await markSeen(sql, seat, through ?? (await lastSeq(room, taskId)))
  // A new session lacks the agent's own words too, and without them might do the same work again.
  const news = page.items.filter(({ author }) => author !== agent || after === 0)
  return catchUp(news, page.nextCursor !== null)
}
