import { CHANNEL_REFUSALS, isExpected, type Expected } from '../runtime/error.ts'
import type { Host, Reply } from './route.ts'

const STATUS = {
  ...CHANNEL_REFUSALS,
  invalid_json: 400,
  invalid_request: 400,
  mode_disabled: 400,
  unauthorized: 401,
  host_not_allowed: 403,
  origin_not_allowed: 403,
  project_not_trusted: 403,
  not_found: 404,
  agent_not_found: 404,
  project_not_found: 404,
  run_not_found: 404,
  session_not_found: 404,
  method_not_allowed: 405,
  stale_request: 408,
  idempotency_conflict: 409,
  not_resumable: 409,
  outcome_unknown: 409,
  run_ended: 409,
  session_busy: 409,
  session_mismatch: 409,
  stale_wait: 409,
  body_too_large: 413,
  attachment_failed: 422,
  invalid_definition: 422,
  internal_error: 500,
  model_not_configured: 503,
  shutting_down: 503,
  storage_failed: 503,
  storage_locked: 503,
  storage_too_new: 503,
  storage_unreadable: 503,
} satisfies Record<Expected['code'], number> & Record<string, number>

export type ErrorCode = keyof typeof STATUS

export interface ErrorBody {
  error: { code: ErrorCode; message: string }
}

export function refusal(code: ErrorCode, message: string): Reply<ErrorBody> {
  return { status: STATUS[code], body: { error: { code, message } } }
}

export function replyTo(error: unknown, { runtime }: Host): Reply<ErrorBody> {
  if (isExpected(error))
    return refusal(error.code, runtime.services.secrets().redact(error.message))
  runtime.log.error({ err: error }, 'request failed')
  return refusal('internal_error', "Something went wrong. The server's log has the details.")
}
