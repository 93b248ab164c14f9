// An agent's one short message from within a turn. The limits keep a room of agents from filling
// with chatter. A refusal throws, so it uses up nothing.
import { RequestError } from '../runtime/error.ts'
import { amendChannel, membersOf, type Room } from './channel.ts'
import { findMessage, mentionsIn } from './messages.ts'
import { post } from './post.ts'
import { amendTurn, type Turn } from './turn.ts'
import { actorOf } from './wake.ts'

export const SEND_LIMITS = { perTurn: 1, words: 12, bytes: 512, cooldownSeconds: 60 }

interface Aside {
  body: string
  replyTo?: string
  turnExecutionId?: string
}

export async function send(room: Room, turn: Turn, aside: Aside) {
  const { tx, channel } = room
  const { replyTo } = aside
  const body = aside.body.trim()
  if (aside.turnExecutionId !== turn.runId) {
    throw new RequestError('stale_turn_execution_id', `This turn's id is ${turn.runId}.`)
  }
  checkLength(body)

  const parent = replyTo === undefined ? undefined : await findMessage(tx.sql, channel.id, replyTo)
  const named = new Set([...mentionsIn(body), parent?.author])
  const targets = membersOf(channel).filter((name) => named.has(name) && name !== turn.agent)
  if (targets.length === 0) {
    throw new RequestError(
      'missing_reply_or_mentions',
      'Reply to another member, or mention one as <@name>.',
    )
  }
  if (turn.sent)
    throw new RequestError('collaboration_quota_exceeded', 'This turn has had its one send.')
  const cooling = channel.cooldowns.filter(({ until }) => until > tx.now)
  const recent = cooling.find(({ from, to }) => from === turn.agent && targets.includes(to))
  if (recent) {
    const seconds = Math.ceil((recent.until - tx.now) / 1000)
    throw new RequestError(
      'collaboration_target_cooldown',
      `You can send to ${recent.to} again in ${seconds} s.`,
    )
  }

  const until = tx.now + SEND_LIMITS.cooldownSeconds * 1000
  const started = targets.map((to) => ({ from: turn.agent, to, until }))
  await amendChannel(room, { cooldowns: [...cooling, ...started] })
  await amendTurn(room, turn, { sent: true })
  const taskId = parent ? parent.taskId : turn.taskId
  return post(room, { by: await actorOf(room, turn), body, replyTo, taskId })
}

function checkLength(body: string): void {
  const { words, bytes } = SEND_LIMITS
  if (/[\n\v\f\r\u0085\u2028\u2029]/.test(body)) {
    throw new RequestError('multiline_message_body_not_allowed', 'A send is one line.')
  }
  if (body.split(/\s+/).length > words || Buffer.byteLength(body) > bytes) {
    const message = `A send has at most ${words} words and ${bytes} bytes, mentions included.`
    throw new RequestError('message_body_too_verbose', message)
  }
}
