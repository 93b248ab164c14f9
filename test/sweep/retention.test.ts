import { expect } from 'vitest'
import { archived, DAY, retain, tick, watcher } from '../operations/fixtures.ts'
import { FakeClock } from '../support/clock.ts'
import { sweep } from '../support/sweep.ts'
import { eventually } from '../support/waiting.ts'

let clock: FakeClock

await sweep('retention of a task and a tick', {
  commits: 34,
  options: () => ({
    clock: (clock = new FakeClock()),
    agents: { worker: {}, watcher },
    script: () => 'HEARTBEAT_OK',
  }),

  async play(app) {
    const old = [await app.task(), await tick(app, 'first')]
    const steps = await Promise.all(old.map(app.steps))
    const messages = await Promise.all(old.map(app.messages))
    clock.advance(31 * DAY)
    const latest = await tick(app, 'second')
    // The old tick is needed until the schedule has judged the new one.
    await eventually(async () => (await app.all('/daemons'))[0].lastTick?.runId === latest.id)
    await retain(app)

    expect((await app.all('/runs')).map(({ id }) => id)).toEqual([latest.id])
    for (const [index, { id, sessionId }] of old.entries()) {
      const numbers = (table: string, column: string, owner: string) =>
        archived(app, table).flatMap((row) => (row[column] === owner ? row.seq : []))
      expect(new Set(numbers('steps', 'run_id', id))).toEqual(
        new Set(steps[index].map(({ seq }) => seq)),
      )
      expect(numbers('entries', 'session_id', sessionId)).toEqual(
        expect.arrayContaining(messages[index].map(({ seq }) => seq)),
      )
      expect(archived(app, 'runs').find((row) => row.id === id).outcome.output).toBe('HEARTBEAT_OK')
    }
  },
})
