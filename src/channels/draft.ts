import { typed } from '../context/entries.ts'
import type { Sql } from '../engine/db.ts'
import { readEntries } from '../engine/journal.ts'
import { replyText } from '../models/message.ts'
import { records } from './channel.ts'
import { sessionIdOf } from './seat.ts'
import type { Turn } from './turn.ts'

/** A `text` event holds its text while that streams in, and afterwards names the entry that does. */
interface TextEvent {
  kind: string
  text?: string
  entry?: number
}

/** The turn's reply so far. */
export async function draftOf(sql: Sql, turn: Turn): Promise<string> {
  const events = await records<TextEvent>(
    sql,
    "SELECT data FROM events WHERE run_id = ? AND type = 'text' ORDER BY seq DESC LIMIT 100",
    [turn.runId],
  )
  const { text = '', entry } = events.find(({ kind }) => kind === 'answer') ?? {}
  if (entry === undefined) return text
  const [stored] = typed(await readEntries(sql, sessionIdOf(turn), 'seq = ?', [entry]))
  return stored?.kind === 'assistant' ? replyText(stored.body.reply) : ''
}
