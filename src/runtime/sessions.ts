import { existsSync } from 'node:fs'
import { rm } from 'node:fs/promises'
import { typed, type Entry } from '../context/entries.ts'
import type { Sql } from '../engine/db.ts'
import { readEntries } from '../engine/journal.ts'
import {
  readSession,
  SESSION_COLUMNS,
  toSession,
  type Session,
  type SessionRow,
} from '../engine/records.ts'
import type { Transaction } from '../engine/transaction.ts'
import { replyCalls, replyReasoning, replyText } from '../models/message.ts'
import { BACKGROUND } from '../steps/background.ts'
import type { SessionData } from '../steps/state.ts'
import { RequestError } from './error.ts'
import { DEFAULT_LIMIT, pageOf, where } from './paging.ts'
import { purgeSession } from './purge.ts'
import type { SeqQuery, SessionsQuery } from './requests.ts'
import { inspect } from './runs.ts'
import type { Runtime } from './runtime.ts'
import { time, type MessageView, type Page, type SessionView } from './views.ts'

export function foundSession(session: Session | undefined, id: string): Session {
  if (session && session.mode !== BACKGROUND) return session
  throw new RequestError('session_not_found', `There is no session with the id "${id}".`)
}

export async function findSession(sql: Sql, id: string): Promise<Session> {
  return foundSession(await readSession(sql, id), id)
}

export async function getSession(runtime: Runtime, id: string): Promise<SessionView> {
  return sessionView(await inspect(runtime, (sql) => findSession(sql, id)))
}

export async function listSessions(
  runtime: Runtime,
  query: SessionsQuery,
): Promise<Page<SessionView>> {
  const { limit = DEFAULT_LIMIT } = query
  const [conditions, parameters] = where({
    'mode <> ?': BACKGROUND,
    'agent = ?': query.agent,
    'mode = ?': query.mode,
    'id < ?': query.cursor,
  })
  const rows = await inspect(runtime, (sql) =>
    sql.all<SessionRow>(
      `SELECT ${SESSION_COLUMNS} FROM sessions WHERE ${conditions} ORDER BY id DESC LIMIT ?`,
      [...parameters, limit + 1],
    ),
  )
  return pageOf(rows.map(toSession).map(sessionView), limit, ({ id }) => id)
}

function sessionView({ data, createdAt, updatedAt, ...session }: Session): SessionView {
  const { title = null, workspace, allow } = data as SessionData
  return {
    ...session,
    title,
    workspace,
    allow,
    createdAt: time(createdAt),
    updatedAt: time(updatedAt),
  }
}

/** All that was said, oldest first. Masks and compactions change nothing of it. */
export function listMessages(
  runtime: Runtime,
  id: string,
  query: SeqQuery,
): Promise<Page<MessageView>> {
  const { cursor = 0, limit = DEFAULT_LIMIT } = query
  return inspect(runtime, async (sql) => {
    await findSession(sql, id)
    const entries = await readEntries(
      sql,
      id,
      `seq > ? AND kind IN ('user', 'assistant', 'result', 'note', 'annotation', 'compaction')
       ORDER BY seq LIMIT ?`,
      [cursor, limit + 1],
    )
    const messages = typed(entries).map((entry) => ({
      seq: entry.seq,
      runId: entry.runId,
      at: time(entry.at),
      ...contentOf(entry),
    }))
    return pageOf(messages, limit, ({ seq }) => seq)
  })
}

function contentOf({ kind, body }: Entry): Omit<MessageView, 'seq' | 'runId' | 'at'> {
  switch (kind) {
    case 'user':
      return { role: 'user', content: body.text, from: body.from, images: body.images?.length }
    case 'assistant': {
      const calls = replyCalls(body.reply)
      return {
        role: 'assistant',
        content: replyText(body.reply),
        reasoning: replyReasoning(body.reply) || undefined,
        toolCalls: calls.length > 0 ? calls : undefined,
      }
    }
    case 'result': {
      const { text: content, tool, index, failed, images } = body
      return { role: 'tool', content, tool, index, failed, images: images?.length }
    }
    case 'compaction':
      return {
        role: 'summary',
        content: body.fresh ? 'The context starts afresh here.' : body.summary,
      }
    default:
      return { role: 'note', content: 'text' in body ? body.text : '' }
  }
}

/** Deletes a session with its runs, transcript and attachments. */
export async function deleteSession({ engine, services }: Runtime, id: string): Promise<void> {
  const write = async (tx: Transaction) => {
    const { activeRunId } = foundSession(await tx.lockSession(id), id)
    if (activeRunId !== null) {
      throw new RequestError(
        'session_busy',
        `The run ${activeRunId} has not ended. Cancel it first.`,
      )
    }
    await purgeSession(tx.sql, id)
  }
  await engine.write(write, { sync: true })
  engine.forget(id)
  // A fork or a child may still read them. Retention then takes them once none is left.
  const folder = services.attachmentsOf(id)
  const reader = (sql: Sql) =>
    sql.get('SELECT id FROM runs WHERE state LIKE ? LIMIT 1', [`%"${id}"%`])
  if (existsSync(folder) && !(await engine.db.read(reader))) await rm(folder, { recursive: true })
}
