// What a step may read: the store, with the run's own uncommitted work laid over it.
import type { Db } from './db.ts'
import type { Documents } from './documents.ts'
import type { Draft } from './draft.ts'
import { readMailbox, readMeter } from './records.ts'
import type { StepContext } from './workflow.ts'

export interface Readers {
  db: Pick<Db, 'read'>
  documents: Pick<Documents, 'read'>
}

type Attempt = Pick<StepContext, 'run' | 'session' | 'clock' | 'resumed' | 'publish' | 'signal'>

export function stepContext(
  { db, documents }: Readers,
  draft: Draft,
  { run, session, clock, resumed, publish, signal }: Attempt,
): StepContext {
  return {
    run,
    session: draft.amended(session),
    clock,
    resumed,
    publish,
    interrupted: draft.position.interrupted,
    displaced: draft.position.displaced,
    activeMs: draft.position.activeMs,
    journal: draft.journal,
    signal,
    async mailbox(...names) {
      const signals = await db.read((sql) => readMailbox(sql, session.id, names))
      return signals.filter(({ seq }) => !draft.consumed(seq))
    },
    document: (hash) => documents.read(hash, draft.stored(hash)),
    meter: async (name) => draft.counted(name) + (await db.read((sql) => readMeter(sql, name))),
    read: (body) => db.read(body),
  }
}
