import { DefinitionError } from '../definitions/error.ts'
import { StorageError } from '../engine/db.ts'

/** The refusals of channels, with the HTTP status that the API and the gateway both give them. */
export const CHANNEL_REFUSALS = {
  invalid_status: 400,
  message_body_too_verbose: 400,
  missing_reply_or_mentions: 400,
  multiline_message_body_not_allowed: 400,
  property_value_too_long: 400,
  task_thread_collection_not_allowed: 400,
  unknown_property_key: 400,
  invalid_token: 401,
  browser_origin_not_allowed: 403,
  channel_mismatch: 403,
  collaboration_not_enabled: 403,
  property_not_found: 404,
  stale_turn_execution_id: 409,
  request_body_too_large: 413,
  collaboration_quota_exceeded: 429,
  collaboration_target_cooldown: 429,
}

type RequestErrorCode =
  | keyof typeof CHANNEL_REFUSALS
  | 'invalid_request'
  | 'not_found'
  | 'run_not_found'
  | 'session_not_found'
  | 'run_ended'
  | 'stale_wait'
  | 'not_resumable'
  | 'session_busy'
  | 'session_mismatch'
  | 'idempotency_conflict'
  | 'attachment_failed'
  | 'shutting_down'

/** A request that cannot be carried out. It has changed nothing. */
export class RequestError extends Error {
  readonly code: RequestErrorCode

  constructor(code: RequestErrorCode, message: string) {
    super(message)
    this.code = code
  }
}

export type Expected = RequestError | DefinitionError | StorageError

/** Whether an error has a stable code and a message for the user. Any other is a bug. */
export function isExpected(error: unknown): error is Expected {
  return [RequestError, DefinitionError, StorageError].some((kind) => error instanceof kind)
}
