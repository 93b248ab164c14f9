/** Hands out the names of new folders: each safe in a path and after a slash, and given once. */
export class Names {
  /** In lower case, as many disks do not tell `Review` from `review`. */
  readonly #taken = new Set<string>()

  /** The first of `wanted` that is free. */
  claim(...wanted: string[]): string | undefined {
    const name = wanted.map(safeName).find((it) => it && !this.#taken.has(it.toLowerCase()))
    if (name) this.#taken.add(name.toLowerCase())
    return name
  }
}

export function safeName(name: string): string {
  const words = name.match(/[\p{L}\p{N}_][\p{L}\p{M}\p{N}_.-]*/gu) ?? []
  return Array.from(words.join('-')).slice(0, 60).join('')
}
