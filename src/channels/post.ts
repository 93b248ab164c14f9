// Posting a message, and the rule for whom it wakes. The message and its turns are one commit.
import type { Image } from '../context/entries.ts'
import { RequestError } from '../runtime/error.ts'
import { time } from '../runtime/views.ts'
import { amendChannel, type Channel, type Room } from './channel.ts'
import { findMessage, insertMessage, lastSeq, mentionsIn } from './messages.ts'
import type { Message, Silence } from './shapes.ts'
import { findTask, joined, saveTask, type Task } from './task.ts'
import { wake, type Actor } from './wake.ts'
import { quoted } from './wording.ts'

export interface Post {
  by: Actor & { name: string }
  body: string
  replyTo?: string | null
  /** By default, a reply goes to the thread of what it replies to. */
  taskId?: string | null
  attachments?: string[]
  images?: Image[]
}

const NOT_ADDRESSED: Silence = {
  agent: null,
  reason: 'not_addressed',
  detail: 'It mentions no agent of the channel, replies to none, and no agent is assigned.',
}

export async function post(room: Room, draft: Post): Promise<Message> {
  const { runtime, tx, channel } = room
  const { by, images, replyTo = null, attachments = [] } = draft
  const parent = replyTo === null ? undefined : await findMessage(tx.sql, channel.id, replyTo)
  const ref = draft.taskId ?? parent?.taskId
  const task = ref ? await findTask(tx.sql, channel.id, ref) : undefined
  const taskId = task?.id ?? null
  if (parent && parent.taskId !== taskId) {
    throw new RequestError('invalid_request', `The message ${parent.id} is in another thread.`)
  }

  const message: Message = {
    id: runtime.services.ids('msg'),
    seq: (await lastSeq(room, taskId)) + 1,
    author: by.name,
    authorKind: by.kind,
    body: runtime.services.secrets().redact(draft.body),
    replyTo,
    taskId,
    attachments,
    runId: by.runId ?? null,
    woke: [],
    notWoken: [],
    createdAt: time(tx.now),
  }
  const agents = addressees(channel, message, parent, task)
  for (const agent of agents) {
    const result = await wake(room, { agent, task, by, message, images, text: quoted(message) })
    if (typeof result === 'string') message.woke.push({ agent, runId: result })
    else message.notWoken.push(result)
  }
  // An agent's reply that calls on nobody is how an exchange ends, and needs no explaining.
  if (agents.length === 0 && by.kind === 'person') message.notWoken.push(NOT_ADDRESSED)
  if (message.woke.length === 0 && message.notWoken.length > 0) {
    await amendChannel(room, { wokeNobody: { messageId: message.id, reasons: message.notWoken } })
  }
  if (task && !task.participants.includes(by.name)) await saveTask(room, joined(task, by.name))
  await insertMessage(room, message)
  return message
}

function addressees({ agents }: Channel, message: Message, parent?: Message, task?: Task) {
  const called = new Set([...mentionsIn(message.body), parent?.author, task?.assignee])
  if (message.authorKind === 'person' && agents.length === 1) return agents
  return agents.filter((agent) => called.has(agent) && agent !== message.author)
}
