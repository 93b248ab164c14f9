// What one transaction adds to the meters.
//
// Every model call of every run counts against the day's meter, and a row stays locked until its
// transaction commits. So a meter is kept in several parts, which sessions are spread over, and is
// written last, in the order of the names: whoever holds one waits for no session and no earlier one.
import type { Sql } from './db.ts'

const PARTS = 16

export class Counts {
  readonly #byMeter = new Map<string, { part: number; amount: number }>()

  add(meter: string, amount: number, sessionId: string): void {
    // Ids end in their random part.
    const part = sessionId.charCodeAt(sessionId.length - 1) % PARTS
    this.#byMeter.set(meter, { part, amount: amount + (this.#byMeter.get(meter)?.amount ?? 0) })
  }

  async save(sql: Sql): Promise<void> {
    const inOrder = [...this.#byMeter].sort(([a], [b]) => (a < b ? -1 : 1))
    for (const [name, { part, amount }] of inOrder) {
      await sql.run(
        `INSERT INTO meters (name, part, amount) VALUES (?, ?, ?)
         ON CONFLICT (name, part) DO UPDATE SET amount = meters.amount + excluded.amount`,
        [name, part, amount],
      )
    }
  }
}
