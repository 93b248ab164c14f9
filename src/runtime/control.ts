// What a person, or an outside system, can do to a run under way. Each is on disk when it returns.
import * as lifecycle from '../engine/lifecycle.ts'
import type { Run, Session } from '../engine/records.ts'
import { signal } from '../engine/signals.ts'
import type { Transaction } from '../engine/transaction.ts'
import type { Response } from '../steps/mail.ts'
import { admit, type Idempotency } from './admit.ts'
import { addAllows, checkAllows } from './allows.ts'
import { RequestError } from './error.ts'
import type { RespondRequest } from './requests.ts'
import { findRun, found, inspect, type RunRef } from './runs.ts'
import type { Runtime } from './runtime.ts'

type Change = (tx: Transaction, run: Run, session: Session) => Promise<void>

async function change({ engine }: Runtime, ref: RunRef, body: Change): Promise<void> {
  const write = async (tx: Transaction) => {
    const { run, session } = found(await tx.lockRun(ref.id), ref)
    await body(tx, run, session)
    return run
  }
  engine.wake(await engine.write(write, { sync: true }))
}

export function assertUnfinished({ id, outcome }: Run): void {
  if (outcome)
    throw new RequestError('run_ended', `The run ${id} has ended: it is ${outcome.status}.`)
}

export function cancel(runtime: Runtime, ref: RunRef): Promise<void> {
  return change(runtime, ref, async (tx, run) => {
    if (run.status !== 'cancelled') assertUnfinished(run)
    await lifecycle.cancel(tx, run)
  })
}

export function pause(runtime: Runtime, ref: RunRef): Promise<void> {
  return change(runtime, ref, async (tx, run) => {
    assertUnfinished(run)
    await lifecycle.pause(tx, run)
  })
}

/** Harmless for a run that is going on by itself. */
export function resume(runtime: Runtime, ref: RunRef): Promise<void> {
  return change(runtime, ref, async (tx, run) => {
    assertUnfinished(run)
    if (takesAnswer(run) && run.request !== 'pause') {
      throw new RequestError(
        'not_resumable',
        `The run is waiting for an answer (${run.waiting?.reason}). Use respond.`,
      )
    }
    await lifecycle.resume(tx, run)
  })
}

function takesAnswer({ waiting }: Run): boolean {
  return waiting?.reason === 'approval' || waiting?.reason === 'question'
}

export function respond(runtime: Runtime, ref: RunRef, request: RespondRequest): Promise<void> {
  const { waitId, approve } = request
  const allow = checkAllows(request.allow)
  const message = request.message?.trim()
    ? runtime.services.secrets().redact(request.message)
    : undefined
  return change(runtime, ref, async (tx, run, session) => {
    if (!takesAnswer(run) || run.waiting?.id !== waitId) {
      const now = run.waiting ? `waiting (${run.waiting.reason}, ${run.waiting.id})` : run.status
      throw new RequestError('stale_wait', `That wait takes no answer now. The run is ${now}.`)
    }
    const problem = problemWith(run.waiting.reason, { approve, message }, allow)
    if (problem) throw new RequestError('invalid_request', problem)
    await addAllows(tx, session, allow)
    const response: Response = { approve, message }
    await signal(tx, { sessionId: session.id, runId: run.id }, 'response', response)
  })
}

function problemWith(
  reason: string,
  { approve, message }: Response,
  allow: string[],
): string | undefined {
  if (reason === 'question' && (message === undefined || approve !== undefined)) {
    return 'The run asked a question: give a message, and no approve.'
  }
  if (reason === 'approval' && approve === undefined) {
    return 'The run is waiting for an approval: give approve, true or false.'
  }
  return allow.length > 0 && !approve ? 'allow goes only with approve: true.' : undefined
}

/** Signals add up, so a sender that may repeat itself can give a key. */
export async function sendSignal(
  runtime: Runtime,
  ref: RunRef,
  { name, data }: { name: string; data: unknown },
  once?: Idempotency,
): Promise<void> {
  const payload: unknown = JSON.parse(
    runtime.services.secrets().redact(JSON.stringify(data ?? null)),
  )
  await admit(runtime, once, async () => async (tx) => {
    const { run } = found(await tx.lockRun(ref.id), ref)
    assertUnfinished(run)
    await signal(tx, { sessionId: run.sessionId, runId: run.id }, `signal:${name}`, payload)
    return run.id
  })
  runtime.engine.wake(await inspect(runtime, (sql) => findRun(sql, ref)))
}
