import { cancel, open, start } from './lifecycle.ts'
import { signal, watch } from './signals.ts'
import type { Transaction } from './transaction.ts'
import type { Effect } from './workflow.ts'

/** The effects that need no journal and no mailbox, so that a request can have them as well as a step. */
export type OutwardEffect = Exclude<Effect, { kind: 'append' | 'consume' }>

export async function apply(tx: Transaction, effect: OutwardEffect): Promise<void> {
  switch (effect.kind) {
    case 'signal':
      return signal(tx, effect.to, effect.name, effect.payload)
    case 'open':
      return open(tx, effect.session)
    case 'start':
      return start(tx, effect.run)
    case 'watch':
      return watch(tx, effect.watchedId, effect.to, effect.name)
    case 'cancel': {
      const locked = await tx.lockRun(effect.runId)
      return locked && cancel(tx, locked.run)
    }
    case 'store':
      await tx.sql.run('INSERT INTO documents (hash, body) VALUES (?, ?) ON CONFLICT DO NOTHING', [
        effect.document.hash,
        effect.document.body,
      ])
      return
    case 'count':
      await tx.sql.run(
        `INSERT INTO meters (name, amount) VALUES (?, ?)
         ON CONFLICT (name) DO UPDATE SET amount = meters.amount + excluded.amount`,
        [effect.meter, effect.amount],
      )
      return
  }
}
