export function percentile(values: number[], share: number): number {
  const sorted = values.toSorted((a, b) => a - b)
  return sorted[Math.min(sorted.length - 1, Math.floor(sorted.length * share))] ?? NaN
}

export const median = (values: number[]) => percentile(values, 0.5)

/** How long `work` takes, in milliseconds, on each of some rounds. */
export async function timings(rounds: number, work: (round: number) => unknown): Promise<number[]> {
  const times: number[] = []
  for (let round = 0; round < rounds; round++) {
    const start = performance.now()
    await work(round)
    times.push(performance.now() - start)
  }
  return times
}

/** Prints a Markdown table, with numbers to three digits. */
export function printTable(header: string[], rows: (string | number)[][]): void {
  const shown = (cell: string | number) =>
    typeof cell === 'number' ? Number(cell.toPrecision(3)).toLocaleString('en') : cell
  for (const row of [header, header.map(() => '---'), ...rows]) {
    console.log(`| ${row.map(shown).join(' | ')} |`)
  }
  console.log()
}

/** Says whether a target is met. A miss fails the run. */
export function target(
  what: string,
  measured: number,
  bound: { atMost: number } | { atLeast: number },
): void {
  const met = 'atMost' in bound ? measured <= bound.atMost : measured >= bound.atLeast
  const limit = 'atMost' in bound ? `at most ${bound.atMost}` : `at least ${bound.atLeast}`
  console.log(`${met ? 'met   ' : 'MISSED'} ${what}: ${Number(measured.toPrecision(3))} (${limit})`)
  if (!met) process.exitCode = 1
}

/** A target of none at all, which shows the first few if there are any. */
export function none(what: string, found: unknown[]): void {
  target(what, found.length, { atMost: 0 })
  for (const it of found.slice(0, 3)) console.log(`       ${JSON.stringify(it).slice(0, 1500)}`)
}
