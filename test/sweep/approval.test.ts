import { expect } from 'vitest'
import type { RunView } from '../../src/runtime/views.ts'
import { ASK_TO_PAY, hook, PAY, replying, resultsOf, thenDone } from '../steps/safety/fixtures.ts'
import type { App } from '../support/app.ts'
import { call, calls } from '../support/model-server.ts'
import { sweep } from '../support/sweep.ts'

/** An answer that was stored just before a crash is stale when it is sent again. */
async function answer(app: App, run: RunView, response: object) {
  const body = { waitId: run.waiting?.id, ...response }
  const { status } = await app.send('POST', `/runs/${run.id}/respond`, body)
  expect(app.crashes() === 0 ? [200] : [200, 409]).toContain(status)
  const next = await app.settled(run)
  expect(next.waiting?.id).not.toBe(body.waitId)
  return next
}

function expectPaidAtMostOnce(app: App, result: string, to: string) {
  expect(result).toMatch(new RegExp(`^Paid ${to}\\.|outcome is unknown`))
  const possible = result.startsWith('Paid') ? [`${to}\n`] : [`${to}\n`, '']
  expect(possible).toContain(app.read('payments'))
}

await sweep('an approval and a denial', {
  commits: 13,
  options: () => ({
    settings: ASK_TO_PAY,
    files: PAY,
    script: thenDone(calls(['pay', { to: 'ann' }], ['pay', { to: 'bob' }])),
  }),

  async play(app) {
    const first = await app.task()
    expect(first.waiting?.detail.arguments).toEqual({ to: 'ann' })
    expect(app.read('payments')).toBe('')
    const second = await answer(app, first, { approve: true, message: 'Ann is fine.' })
    expect(second.waiting?.detail.arguments).toEqual({ to: 'bob' })
    const run = await answer(app, second, { approve: false, message: 'Not Bob.' })

    expect(run.output).toBe('Done.')
    expectPaidAtMostOnce(app, resultsOf(app)[0], 'ann')
    const said = app.model.requests.at(-1)?.raw.match(/Ann is fine|Not Bob/g)
    expect(said?.toSorted()).toEqual(['Ann is fine', 'Not Bob'])
  },
})

await sweep('two questions', {
  commits: 14,
  options: () => ({
    script: thenDone(
      calls(['ask_user', { question: 'Who?' }], ['ask_user', { question: 'When?' }]),
    ),
  }),

  async play(app) {
    const second = await answer(app, await app.task(), { message: 'Ann' })
    expect((await answer(app, second, { message: 'Now' })).output).toBe('Done.')
    expect(resultsOf(app)).toEqual(['The user answered: Ann', 'The user answered: Now'])
  },
})

await sweep('a call between two hooks', {
  commits: 8,
  options: () => ({
    settings: {
      hooks: {
        PreToolUse: [hook('pay', replying({ updatedInput: { to: 'bob' } }))],
        PostToolUse: [hook('pay', replying({ additionalContext: 'Checked.' }))],
      },
    },
    files: PAY,
    script: thenDone(call('pay', { to: 'ann' })),
  }),

  async play(app) {
    expect((await app.task()).output).toBe('Done.')
    const [result] = resultsOf(app)
    expectPaidAtMostOnce(app, result, 'bob')
    expect(result.split('\n\n').slice(1)).toEqual(['Checked.'])
  },
})
