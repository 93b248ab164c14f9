/** The JSON of an answer, which a model may have put in a code block. */
export function unfenced(answer: string): string {
  // No JSON text has a line break inside a string, so this never matches within a bare answer.
  return /```(?:json)?\r?\n([^]*)```/i.exec(answer)?.[1] ?? answer
}
