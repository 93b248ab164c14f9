export const STATUS = {
  invalid_request: 400,
  invalid_package: 400,
  hash_mismatch: 400,
  unauthorized: 401,
  not_owner: 403,
  not_found: 404,
  package_not_found: 404,
  name_taken: 409,
  version_exists: 409,
  package_too_large: 413,
  internal_error: 500,
  hub_failed: 502,
  ably_not_configured: 503,
}

/** A refusal, by the hub or by its client. It has changed nothing. */
export class HubError extends Error {
  readonly code: keyof typeof STATUS

  constructor(code: HubError['code'], message: string) {
    super(message)
    this.code = code
  }
}
