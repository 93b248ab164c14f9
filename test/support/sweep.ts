// The crash sweep. A scenario is run once to count its commits, and then again for each commit N:
// crashed before N, crashed after N, and with the power cut after N; each of these also with a
// second crash during the recovery. `npm test` runs a seeded sample, `npm run test:sweep` all.
import * as fc from 'fast-check'
import { describe, expect, test } from 'vitest'
import { startApp, type App, type AppOptions } from './app.ts'
import { onCluster } from './cluster.ts'
import type { Fault } from './faulty-db.ts'

const SAMPLE = 6
/** PostgreSQL's power cannot be cut from here. */
const WHENS: Fault['when'][] = onCluster ? ['before', 'after'] : ['before', 'after', 'power']

export interface Scenario {
  /** Called afresh for each case. */
  options(): AppOptions
  /** Drives the scenario to its end and checks it. Requests are sent again after a crash. */
  play(app: App, faults: Fault[]): Promise<void>
  /** As many as the scenario makes at most. The first test checks that. */
  commits: number
}

export async function sweep(name: string, scenario: Scenario) {
  const cases = Array.from({ length: scenario.commits }, (_, index) => index + 1).flatMap(
    (commit) =>
      WHENS.flatMap((when, turn): Fault[][] => {
        const second = {
          commit: 1 + ((commit + turn) % 3),
          when: WHENS[(commit + 2 * turn) % WHENS.length],
        }
        return [[{ commit, when }], [{ commit, when }, second]]
      }),
  )
  const sample = fc.subarray(cases, { minLength: SAMPLE, maxLength: SAMPLE })
  const chosen =
    import.meta.env.MODE === 'sweep' ? cases : (await fc.sample(sample, { seed: 1, numRuns: 1 }))[0]

  describe(`${name}, swept`, () => {
    test('without a crash, it makes about as many commits as are swept', async () => {
      const app = await startApp({ ...scenario.options(), faults: [] })
      await scenario.play(app, [])
      expect(app.db().commits).toBeLessThanOrEqual(scenario.commits)
      expect(app.db().commits).toBeGreaterThanOrEqual(scenario.commits * 0.7)
    })

    for (const faults of chosen) {
      const story = faults.map(({ when, commit }) => `${when} ${commit}`).join(', then ')
      test(`crash ${story}`, async ({ skip }) => {
        const app = await startApp({ ...scenario.options(), faults })
        await scenario.play(app, faults)
        skip(app.crashes() === 0, 'this time the scenario made fewer commits')
        expect(app.crashes()).toBeLessThanOrEqual(faults.length)
      })
    }
  })
}
