import { expect } from 'vitest'
import { allEnded, cast, count, firstId, requestsOf, resultsOf } from '../steps/together/cast.ts'
import type { App } from '../support/app.ts'
import type { Fault } from '../support/faulty-db.ts'
import { call, calls, turns } from '../support/model-server.ts'
import { sweep } from '../support/sweep.ts'

/** Ends every run, and checks that none was started twice or lost. */
async function expectCompleted(app: App, ...inputs: string[]) {
  const runs = (await allEnded(app)).map(({ input, status }) => `${status} ${input}`)
  expect(runs.sort()).toEqual(inputs.map((input) => `completed ${input}`).sort())
}

/** A kill costs each run the call that it has in flight. A power cut may cost it one more. */
function spareCalls(faults: Fault[], runs: number) {
  return runs * faults.reduce((sum, { when }) => sum + (when === 'power' ? 2 : 1), 0)
}

await sweep('two sub-agents at once', {
  commits: 19,
  options: () =>
    cast({
      worker: turns(
        calls(
          ['agent_spawn', { agent: 'child', instruction: 'one' }],
          ['agent_spawn', { agent: 'child', instruction: 'two' }],
        ),
        'Done.',
      ),
      child: ({ input }) => `Did ${input}.`,
    }),

  async play(app, faults) {
    await app.task()
    await expectCompleted(app, 'Go.', 'one', 'two')
    expect(resultsOf(app, 'worker')).toEqual(['Did one.', 'Did two.'])
    expect(app.model.requests.length).toBeLessThanOrEqual(4 + spareCalls(faults, 2))
  },
})

await sweep('a subscription to a task that asks a question', {
  commits: 25,
  options: () =>
    cast({
      worker(request) {
        if (request.turn === 0) return call('task_create', { agent: 'task', input: 'Choose.' })
        const taskId = firstId(request)
        if (request.turn === 1) return call('task_subscribe', { taskId })
        const asked = request.last.includes('Which?')
        return asked ? call('task_respond', { taskId, message: 'Blue.' }) : 'Noted.'
      },
      task: turns(call('ask_user', { question: 'Which?' }), ({ results }) => results[0]),
    }),

  async play(app) {
    await app.start()
    await expectCompleted(app, 'Go.', 'Choose.')
    const { raw } = requestsOf(app, 'worker').at(-1)!
    expect([count(raw, 'Which?'), count(raw, 'worker answered: Blue.')]).toEqual([1, 1])
  },
})

await sweep('a question to an agent, which sends a message back', {
  commits: 21,
  options: () =>
    cast({
      worker: turns(call('agent_message', { agent: 'oracle', message: 'Well?' }), 'Thanks.'),
      oracle: turns(call('agent_send', { agent: 'worker', message: 'By the way.' }), 'Yes.'),
    }),

  async play(app) {
    await app.task()
    await expectCompleted(app, 'Go.', 'Well?', 'By the way.')
    const { last } = requestsOf(app, 'worker').at(-1)!
    expect([count(last, 'Yes.'), count(last, '[Message from oracle]: By the way.')]).toEqual([1, 1])
  },
})

await sweep('a signal before its wait, and one after', {
  commits: 19,
  options: () =>
    cast({
      worker: turns(
        calls(['signal_wait', { name: 'late' }], ['sleep', { seconds: 0 }]),
        calls(
          ['signal_wait', { name: 'early' }],
          ['signal_wait', { name: 'early', timeoutSeconds: 0 }],
        ),
        'Done.',
      ),
    }),

  async play(app) {
    const run = await app.start()
    await app.act(run, 'signals/early', 1)
    await app.waiting(run, 'signal')
    await app.act(run, 'signals/late', 2)
    await expectCompleted(app, 'Go.')
    expect(resultsOf(app, 'worker')).toEqual([
      'The signal came, with: 2',
      expect.stringMatching(/^Slept/),
      'The signal came, with: 1',
      expect.stringMatching(/^Timed out/),
    ])
  },
})
