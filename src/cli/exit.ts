export const EXIT = { done: 0, failed: 1, wrongCall: 2, needsPerson: 3, interrupted: 130 }

/** An error with a message for the user, from this process or from the server. */
export class CliError extends Error {
  readonly code: string

  constructor(code: string, message: string) {
    super(message)
    this.code = code
  }
}

export function wrongCall(message: string): CliError {
  return new CliError('invalid_request', message)
}

export function codeOf(error: unknown): string | undefined {
  const { code } = (error ?? {}) as { code?: unknown }
  return typeof code === 'string' ? code : undefined
}

/** A wrong call is one that was refused for what it asked, and so changed nothing. */
export function exitCodeOf(error: unknown): number {
  const wrong =
    /^(invalid_request|mode_disabled|session_mismatch|project_not_trusted|(\w+_)?not_found)$/
  return wrong.test(codeOf(error) ?? '') ? EXIT.wrongCall : EXIT.failed
}
