export type DefinitionErrorCode =
  | 'invalid_definition'
  | 'agent_not_found'
  | 'mode_disabled'
  | 'model_not_configured'
  | 'project_not_trusted'
  | 'project_not_found'

/** Something that the user can put right. The message says how, and never holds a credential. */
export class DefinitionError extends Error {
  override readonly name = 'DefinitionError'
  readonly code: DefinitionErrorCode

  constructor(code: DefinitionErrorCode, message: string) {
    super(message)
    this.code = code
  }
}

/** A mistake in a definition. `place` is a file, perhaps with a line. */
export function invalid(place: string, problem: string): DefinitionError {
  return new DefinitionError('invalid_definition', `${place}: ${problem}`)
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error)
}
