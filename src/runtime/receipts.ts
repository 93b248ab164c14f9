// The record of requests that may be delivered more than once. A receipt is on disk before its
// request is carried out, so no repeat can be taken for the first, whatever the request does.
import type { Idempotency } from './admit.ts'
import { RequestError } from './error.ts'
import type { Runtime } from './runtime.ts'

export type Standing<Reply> =
  | { kind: 'proceed' }
  | { kind: 'answered'; reply: Reply }
  /** The server died between the receipt and the reply. */
  | { kind: 'unknown' }

/** The caller sees to it that no other request with the key is under way. */
export function receive<Reply>(
  { engine }: Runtime,
  { key, fingerprint }: Idempotency,
  keepMs: number,
): Promise<Standing<Reply>> {
  return engine.write(
    async ({ sql, now }): Promise<Standing<Reply>> => {
      await sql.run('DELETE FROM receipts WHERE expires_at < ?', [now])
      const added = await sql.change(
        'INSERT INTO receipts (id, fingerprint, expires_at) VALUES (?, ?, ?) ON CONFLICT DO NOTHING',
        [key, fingerprint, now + keepMs],
      )
      if (added > 0) return { kind: 'proceed' }

      const first = await sql.get<{ fingerprint: string; reply: string | null }>(
        'SELECT fingerprint, reply FROM receipts WHERE id = ?',
        [key],
      )
      if (first?.fingerprint !== fingerprint) {
        throw new RequestError('idempotency_conflict', 'This id was used for a different request.')
      }
      // The repeat may itself be repeated, and is good for as long as the first was.
      await sql.run('UPDATE receipts SET expires_at = ? WHERE id = ?', [now + keepMs, key])
      if (first.reply !== null) return { kind: 'answered', reply: JSON.parse(first.reply) as Reply }
      // A route that has recorded the key along with its effect answers a repeat by itself.
      const keyed = await sql.get('SELECT 1 FROM idempotency_keys WHERE key = ?', [key])
      return { kind: keyed ? 'proceed' : 'unknown' }
    },
    { sync: true },
  )
}

/** Not synced: losing the reply costs a repeat its answer, and never gives it a second effect. */
export async function recordReply({ engine }: Runtime, key: string, reply: object): Promise<void> {
  await engine.db.write(
    (sql) => sql.run('UPDATE receipts SET reply = ? WHERE id = ?', [JSON.stringify(reply), key]),
    { sync: false },
  )
}
