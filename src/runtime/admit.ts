// The one transaction in which a request becomes a run, at most once for each idempotency key.
import type { Sql } from '../engine/db.ts'
import { apply } from '../engine/effects.ts'
import type { Transaction } from '../engine/transaction.ts'
import { launch, type Launch } from '../steps/launch.ts'
import { RequestError } from './error.ts'
import { inspect } from './runs.ts'
import type { Runtime } from './runtime.ts'

export interface Idempotency {
  key: string
  /** Of the route and the body. */
  fingerprint: string
}

/** Writes the run, and returns its id. */
export type Creation = (tx: Transaction) => Promise<string>

/**
 * `prepare` does whatever is slow or may be refused. It is skipped for a key that has been seen, so
 * that a repeated request is answered even if its agent has since been removed.
 */
export async function admit(
  runtime: Runtime,
  idempotency: Idempotency | undefined,
  prepare: () => Promise<Creation>,
): Promise<string> {
  const known = idempotency && (await inspect(runtime, (sql) => runFor(sql, idempotency)))
  if (known) return known
  const create = await prepare()
  const write = async (tx: Transaction) => {
    if (!idempotency) return create(tx)
    const { key, fingerprint } = idempotency
    // The row comes first: a second request with the key waits for it, and then sees it.
    const first = await tx.sql.change(
      `INSERT INTO idempotency_keys (key, fingerprint, run_id) VALUES (?, ?, '') ON CONFLICT DO NOTHING`,
      [key, fingerprint],
    )
    const id = (first === 0 && (await runFor(tx.sql, idempotency))) || (await create(tx))
    await tx.sql.run('UPDATE idempotency_keys SET run_id = ? WHERE key = ?', [id, key])
    return id
  }
  return runtime.engine.write(write, { sync: true })
}

async function runFor(sql: Sql, { key, fingerprint }: Idempotency): Promise<string | undefined> {
  const row = await sql.get<{ fingerprint: string; id: string }>(
    'SELECT fingerprint, run_id AS id FROM idempotency_keys WHERE key = ?',
    [key],
  )
  if (!row || row.fingerprint === fingerprint) return row?.id
  throw new RequestError(
    'idempotency_conflict',
    'This Idempotency-Key was used for a different request.',
  )
}

export async function launchIn(
  tx: Transaction,
  { services }: Runtime,
  spec: Launch,
): Promise<string> {
  const { id, effects } = launch(services, spec)
  for (const effect of effects) await apply(tx, effect, spec.session.id)
  return id
}
