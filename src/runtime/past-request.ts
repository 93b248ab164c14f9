import { Journal } from '../engine/journal.ts'
import { pastRequest } from '../steps/request.ts'
import { RequestError } from './error.ts'
import { findStep } from './history.ts'
import { findRun, inspect, type RunRef } from './runs.ts'
import type { Runtime } from './runtime.ts'

/** The body that a `call-model` step sent, written again from the journal and the step's recipe. */
export async function requestAt(runtime: Runtime, ref: RunRef, seq: number): Promise<Uint8Array> {
  const { db, documents } = runtime.engine
  const { run, step } = await inspect(runtime, async (sql) => {
    const found = await findRun(sql, ref)
    return { run: found, step: await findStep(sql, found, seq) }
  })
  const { through, recipe } = step.detail
  if (typeof through !== 'number' || typeof recipe !== 'string') {
    const why =
      step.name === 'call-model'
        ? `it ended as ${step.outcome} and recorded none`
        : `it is ${step.name}`
    throw new RequestError('not_found', `Step ${seq} has no request: ${why}.`)
  }
  const journal = new Journal(db, run.sessionId, through)
  return pastRequest(journal, through, recipe, { document: (hash) => documents.read(hash) })
}
