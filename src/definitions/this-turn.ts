/** Answers that are kept until the event loop's turn is over. One that throws is not kept. */
export class ThisTurn {
  readonly #answers = new Map<string, unknown>()

  once<T>(key: string, ask: () => T): T {
    const answers = this.#answers
    if (answers.has(key)) return answers.get(key) as T
    const value = ask()
    if (answers.size === 0) setImmediate(() => answers.clear())
    answers.set(key, value)
    return value
  }
}
