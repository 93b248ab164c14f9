import { holdDocument, missingDocument, storeDocument } from './documents.ts'
import { amend, cancel, open, start } from './lifecycle.ts'
import { signal, subscribe, unwatch, watch } from './signals.ts'
import type { Transaction } from './transaction.ts'
import type { Effect } from './workflow.ts'

/** The effects that are not on the run itself, so that a request can have them as well as a step. */
export type OutwardEffect = Exclude<Effect, { kind: 'append' | 'consume' | 'publish' }>

export async function apply(
  tx: Transaction,
  effect: OutwardEffect,
  sessionId: string,
): Promise<void> {
  switch (effect.kind) {
    case 'signal':
      return signal(tx, effect.to, effect.name, effect.payload)
    case 'open':
      return open(tx, effect.session)
    case 'start':
      return start(tx, effect.run)
    case 'watch':
      return watch(tx, effect)
    case 'unwatch':
      return unwatch(tx, effect.watchedId, effect.runId)
    case 'subscribe':
      return subscribe(tx, effect.sessionId, effect.name, effect.topics)
    case 'write':
      return effect.perform(tx)
    case 'amend':
      return amend(tx, effect.sessionId, effect.changes)
    case 'release': {
      const run = (await tx.lockRun(effect.runId))?.run
      if (run?.waiting?.id !== effect.waitId) return
      await tx.wake(run)
      const to = { sessionId: run.sessionId, runId: run.id }
      return effect.signal && signal(tx, to, effect.signal.name, effect.signal.payload)
    }
    case 'cancel': {
      const locked = await tx.lockRun(effect.runId)
      return locked && cancel(tx, locked.run)
    }
    case 'store': {
      const holder = effect.sessionId ?? sessionId
      await tx.ensureLocked(holder)
      return storeDocument(tx.sql, effect.document, holder)
    }
    case 'hold':
      await tx.ensureLocked(effect.sessionId)
      for (const hash of effect.hashes) {
        if (!(await holdDocument(tx.sql, hash, effect.sessionId))) throw missingDocument(hash)
      }
      return
    case 'count':
      return tx.counts.add(effect.meter, effect.amount, sessionId)
  }
}
