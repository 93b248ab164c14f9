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

type Failed = Pick<Fault, 'fault' | 'message' | 'retryAfterMs'>

export function afterFault(frame: Frame, role: Role, fault: Failed): Next {
  return tryAgain(frame, role, fault) ?? exhausted(frame, role, fault)
}

/** A back-off, or else the fallback model. Nothing, once both are used up. */
export function tryAgain(frame: Frame, role: Role, fault: Failed): Next | undefined {
  const { state, context, services } = frame
  const { maxAttempts, initialDelayMs, maxDelayMs } = services.catalog.settings().retry
  const { report, detail } = accountOf(frame, role, fault)
  const { attempts } = detail

  if (fault.fault === 'passing' && attempts < maxAttempts) {
    // The jitter keeps runs that failed together from coming back together.
    const longest = Math.min(initialDelayMs * 2 ** (attempts - 1), maxDelayMs)
    const pause = Math.max(longest * (1 - services.random() / 4), fault.retryAfterMs ?? 0)
    const at = context.clock.now() + Math.ceil(pause)
    const terms = { reason: 'backoff', until: at, detail }
    return wait(STEPS[role].retry, { ...state, retry: { attempts, at } }, terms, report)
  }
  if (!modelOf(frame, role).fallback) return undefined
  const fallenBack = [...(state.fallenBack ?? []), role]
  return next(STEPS[role].retry, { ...afresh(state, role), fallenBack }, report)
}

function exhausted(frame: Frame, role: Role, fault: Failed): Next {
  const { state, context, services } = frame
  const { report, detail } = accountOf(frame, role, fault)
  // A tick has a next one, and failing is what raises the alert.
  if (state.tick || services.catalog.settings().retry.onExhausted === 'fail') {
    return closeWith(failure('retries_exhausted', fault.message), state, report)
  }
  const pause = Math.max(TRY_AGAIN_MS, fault.retryAfterMs ?? 0)
  const until = fault.fault === 'passing' ? context.clock.now() + pause : null
  const terms = { reason: 'retries_exhausted', person: true, until, detail }
  const fallenBack = state.fallenBack?.filter((other) => other !== role)
  return wait(STEPS[role].afresh, { ...afresh(state, role), fallenBack }, terms, report)
}

/** `report` is for the step's history, and `detail` for the wait. */
function accountOf(frame: Frame, role: Role, { message: error }: Failed) {
  return {
    report: { failed: true, detail: { model: modelOf(frame, role).model, error } },
    detail: { error, attempts: (frame.state.retry?.attempts ?? 0) + 1 },
  }
}

/** What the run has learned of one main model says nothing of the next. */
function afresh(state: AgentState, role: Role): AgentState {
  const learned = { window: undefined, refusal: undefined, overflows: undefined }
  return { ...state, retry: undefined, ...(role === 'main' && learned) }
}
