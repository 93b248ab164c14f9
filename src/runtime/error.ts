import { DefinitionError } from '../definitions/error.ts'
import { StorageError } from '../engine/db.ts'

type RequestErrorCode =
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
