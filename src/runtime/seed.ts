import { Journal, journalLength } from '../engine/journal.ts'
import type { Run } from '../engine/records.ts'
import type { Transaction } from '../engine/transaction.ts'
import type { Effect } from '../engine/workflow.ts'
import type { Runtime } from './runtime.ts'

/** Appends entries to a session that this transaction opened, before its first run begins. */
export async function seed(
  tx: Transaction,
  { engine }: Runtime,
  { id: runId, sessionId }: Pick<Run, 'id' | 'sessionId'>,
  appends: Effect[],
): Promise<void> {
  const journal = new Journal(engine.db, sessionId, await journalLength(tx.sql, sessionId))
  for (const effect of appends) {
    if (effect.kind === 'append') journal.append(runId, tx.now, effect.entry)
  }
  await journal.save(tx.sql)
}
