/** Sums by a list of labels. It is a tree, since joining them into a key would cost more than a step. */
export class Tally {
  readonly #branches = new Map<string, Tally>()
  #amount: number | undefined

  under(label: string): Tally {
    return this.#branches.getOrInsertComputed(label, sprout)
  }

  add(labels: string[], amount: number): void {
    const leaf = labels.reduce<Tally>((tally, label) => tally.under(label), this)
    leaf.#amount = (leaf.#amount ?? 0) + amount
  }

  /** Gives each sum with its labels, and forgets it. */
  *take(labels: string[] = []): Generator<[string[], number]> {
    if (this.#amount !== undefined) yield [labels, this.#amount]
    for (const [label, branch] of this.#branches) yield* branch.take([...labels, label])
    this.#branches.clear()
  }
}

const sprout = () => new Tally()
