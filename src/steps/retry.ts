// What follows a failed model call: a durable back-off, then the fallback model, then a person.
import { next, wait } from '../engine/workflow.ts'
import type { Fault } from '../models/fault.ts'
import { closeWith, type Frame, type Next } from './frame.ts'
import { failure, type AgentState } from './state.ts'
import { modelOf, type Role } from './window.ts'

const TRY_AGAIN_MS = 5 * 60_000

/** A run that gave up on its main model starts again from `assemble`, to take in new messages. */
const STEPS = {
  main: { retry: 'call-model', afresh: 'assemble' },
  compact: { retry: 'compact', afresh: 'compact' },
}

/** The rest of a back-off that was cut short, as by a pause. */
export function stillBackingOff({ state, context }: Frame, role: Role): Next | undefined {
  if (!state.retry || state.retry.at <= context.clock.now()) return undefined
  return wait(STEPS[role].retry, state, { reason: 'backoff', until: state.retry.at })
}

export function afterFault(
  frame: Frame,
  role: Role,
  fault: Pick<Fault, 'fault' | 'message' | 'retryAfterMs'>,
): Next {
  const { state, context, services } = frame
  const { maxAttempts, initialDelayMs, maxDelayMs, onExhausted } = services.catalog.settings().retry
  const model = modelOf(frame, role)
  const now = context.clock.now()
  const attempts = (state.retry?.attempts ?? 0) + 1
  const passing = fault.fault === 'passing'
  const detail = { error: fault.message, attempts }
  const report = { failed: true, detail: { model: model.model, error: fault.message } }

  if (passing && attempts < maxAttempts) {
    // The jitter keeps runs that failed together from coming back together.
    const pause = Math.min(initialDelayMs * 2 ** (attempts - 1), maxDelayMs)
    const at =
      now + Math.ceil(Math.max(pause * (1 - services.random() / 4), fault.retryAfterMs ?? 0))
    const terms = { reason: 'backoff', until: at, detail }
    return wait(STEPS[role].retry, { ...state, retry: { attempts, at } }, terms, report)
  }

  // What the run has learned of this model says nothing of the next one.
  const afresh: AgentState = {
    ...state,
    retry: undefined,
    window: undefined,
    refusal: undefined,
    overflows: undefined,
  }
  if (model.fallback) {
    const fallenBack = [...(state.fallenBack ?? []), role]
    return next(STEPS[role].retry, { ...afresh, fallenBack }, report)
  }
  if (onExhausted === 'fail') {
    return closeWith(failure('retries_exhausted', fault.message), state, report)
  }
  const until = passing ? now + Math.max(TRY_AGAIN_MS, fault.retryAfterMs ?? 0) : null
  const terms = { reason: 'retries_exhausted', person: true, until, detail }
  return wait(STEPS[role].afresh, { ...afresh, fallenBack: undefined }, terms, report)
}
