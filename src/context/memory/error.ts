/** Something that the model or a person can put right. The message says how. */
export class MemoryError extends Error {
  override readonly name = 'MemoryError'
}

/** For `catch`, where one file that cannot be used must not stop the work on the others. */
export function ifUnusable(error: unknown): undefined {
  if (error instanceof MemoryError) return undefined
  throw error
}
