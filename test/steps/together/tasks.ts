import { describe, expect, test } from 'vitest'
import { call, calls, turns, type Script } from '../../support/model-server.ts'
import { gate, never } from '../../support/waiting.ts'
import { count, firstId, held, requestsOf, resultsOf, runsOf, startCast } from './cast.ts'

const create = call('task_create', { agent: 'task', input: 'Go.', priority: 3, tags: ['side'] })
const subscribe: Script = (request) => call('task_subscribe', { taskId: firstId(request) })
const listen: Script = ({ input, turn }) =>
  turn === 0 ? call('task_subscribe', { taskId: input }) : 'Noted.'

test('a task is created at once, and can be polled', async () => {
  const task = held('Forty-two.')
  const status: Script = (request) => call('task_status', { taskId: firstId(request) })
  const app = await startCast({
    task: turns(call('progress_push', { data: { done: 1 } }), task.script),
    worker: turns(
      create,
      (request) => task.asked.then(() => status(request)),
      async (request) => {
        task.release()
        await app.settled(firstId(request))
        return status(request)
      },
      calls(['task_status', { taskId: 'run_none' }], ['task_status', { taskId: 'a\0b' }]),
      'Done.',
    ),
  })
  const parent = await app.task()
  const [run] = await runsOf(app, 'task')
  expect(run).toMatchObject({ mode: 'task', parentId: parent.id, priority: 3, tags: ['side'] })
  expect(resultsOf(app, 'worker')).toEqual([
    `Created the task ${run.id}`,
    expect.stringMatching(/is running, after 1 iterations. Its progress: {"done":1}$/),
    expect.stringMatching(/completed.*\nForty-two.$/),
    'Error: There is no task run_none.',
    expect.stringMatching(/^Invalid arguments/),
  ])
})

describe('a subscription', () => {
  const ENDINGS = {
    completes: { answer: 'Forty-two.', told: 'completed. Its result' },
    fails: { answer: call('task_fail', { reason: 'No way.' }), told: 'failed (gave_up): No way.' },
    'is cancelled': { answer: undefined, told: 'was cancelled.' },
  }
  const TIMES = [
    'before it',
    'as it is made',
    'while the model thinks',
    'after the answer',
  ] as const

  test.each(Object.entries(ENDINGS))(
    'fires once if the task %s, whenever that is',
    async (_, how) => {
      const app = await startCast({ worker: never, task: never })
      for (const when of TIMES) {
        const task = held(how.answer ?? never())
        let ended: Promise<unknown> | undefined
        const end = () => {
          task.release()
          return (ended ??= how.answer ? app.settled(run) : app.act(run, 'cancel'))
        }
        app.model.script = async (request) => {
          if (request.input === 'Go.') return task.script(request)
          if (when === 'as it is made') void end()
          if (when === 'while the model thinks' && request.turn === 1) await end()
          return listen(request)
        }
        const run = await app.start('Go.', { agent: 'task' })
        await task.asked
        if (when === 'before it') await end()
        const watcher = await app.start(run.id)
        if (when === 'after the answer') {
          await app.until(watcher, ({ waiting }) => waiting?.detail.runId === run.id)
          await end()
        }
        const { status, iterations } = await app.settled(watcher)
        await ended
        const notices = count(requestsOf(app, 'worker').at(-1)!.raw, `(agent task) ${how.told}`)
        expect({ when, status, notices }).toEqual({ when, status: 'completed', notices: 1 })
        expect(iterations).toBeLessThanOrEqual(when === 'before it' ? 2 : 3)
      }
    },
  )

  test('that is made twice is one, and keeps a sub-agent open too', async () => {
    const task = held('Forty-two.')
    const app = await startCast({
      task: task.script,
      worker: turns(call('agent_spawn', { agent: 'child', instruction: 'Go.' }), 'Done.'),
      child: turns(create, subscribe, subscribe, 'Waiting.', ({ raw }) => {
        return `Told ${count(raw, 'Forty-two.')} time.`
      }),
    })
    const parent = await app.start()
    await task.asked
    await app.waiting((await runsOf(app, 'child'))[0], 'agent')
    task.release()
    await app.settled(parent)
    expect(resultsOf(app, 'worker')).toEqual(['Told 1 time.'])
  })

  test('that is made again as the task ends is still one', async () => {
    const task = held('Forty-two.')
    const again: Script = async (request) => {
      task.release()
      await app.settled(firstId(request))
      return subscribe(request)
    }
    const app = await startCast({
      task: task.script,
      worker: turns(
        create,
        subscribe,
        again,
        ({ raw }) => `Told ${count(raw, 'Forty-two.')} time.`,
      ),
    })
    expect((await app.task()).output).toBe('Told 1 time.')
  })

  test('of a chat leaves its notice for the next turn', async () => {
    const task = held('Forty-two.')
    const app = await startCast({
      task: task.script,
      worker: turns(
        create,
        subscribe,
        'Started.',
        ({ last }) => last,
        ({ last }) => last,
      ),
    })
    const { output, sessionId } = await app.chat('Start it.')
    expect(output).toBe('Started.')
    task.release()
    await app.settled((await runsOf(app, 'task'))[0])
    expect(await runsOf(app, 'worker')).toHaveLength(1)
    expect((await app.chat('And?', { sessionId })).output).toMatch(/Forty-two\.\s+And\?$/)
    expect((await app.chat('More?', { sessionId })).output).toBe('More?')
  })

  test('cannot close a cycle, even when two are made at the same moment', async () => {
    const ids = gate<Record<string, string>>()
    const script: Script = async ({ input, turn }) => {
      if (turn > 0) return 'Done.'
      await app.model.received(2)
      return call('task_subscribe', { taskId: (await ids.opened)[input] })
    }
    const app = await startCast({ a: script, b: script })
    const [a, b] = [await app.start('b', { agent: 'a' }), await app.start('a', { agent: 'b' })]
    ids.open({ a: a.id, b: b.id })
    for (const run of [a, b]) expect((await app.settled(run)).status).toBe('completed')
    expect(app.model.requests.map(({ last }) => last).join()).toMatch(/a → b → a|b → a → b/)
  })

  test('of a run that failed does not stand in the way of the next one', async () => {
    const [task, last] = [held('Forty-two.'), held(call('task_fail', { reason: 'No way.' }))]
    const app = await startCast({
      task: task.script,
      worker: turns(
        create,
        subscribe,
        last.script,
        'unused: a gap',
        subscribe,
        'Waiting.',
        'Told.',
      ),
    })
    const first = await app.start()
    await last.asked
    const second = await app.act(first, 'messages', { message: 'Try again.', followup: true })
    last.release()
    await app.waiting(second, 'agent')
    task.release()
    expect((await app.settled(second)).output).toBe('Told.')
  })
})

describe('task_respond', () => {
  const respond: Script = (request) =>
    call('task_respond', { taskId: firstId(request), message: 'Blue.' })

  test('answers the question that a notice brought', async () => {
    const app = await startCast({
      task: turns(call('ask_user', { question: 'Which?' }), ({ last }) => last),
      worker: (request) => {
        if (request.turn < 2) return turns(create, subscribe)(request)
        return request.last.includes('Which?') ? respond(request) : request.last
      },
    })
    const parent = await app.until(await app.start(), ({ endedAt }) => endedAt)
    expect(parent.output).toMatch(/completed.*\nThe agent worker answered: Blue\./)
    expect(count(requestsOf(app, 'worker').at(-1)!.raw, 'Which?')).toBe(1)
  })

  /** Has a parent respond to its task, once that needs a person and `meanwhile` is done. */
  async function responding(task: Script, ...meanwhile: string[]) {
    const app = await startCast({
      task,
      worker: turns(
        create,
        async (request) => {
          for (const action of meanwhile) await app.act(firstId(request), action)
          await app.settled(firstId(request))
          return respond(request)
        },
        ({ results }) => results[1],
      ),
    })
    const { output } = await app.task()
    return { app, output, task: await app.settled((await runsOf(app, 'task'))[0]) }
  }

  test('resumes exhausted retries', async () => {
    const answers = [{ status: 401, body: { error: 'Bad key.' } }, 'Back.']
    const { output, task } = await responding(() => answers.shift()!)
    expect([output, task.output]).toEqual(['It will try again.', 'Back.'])
  })

  test('cannot grant an approval', async () => {
    const { output, task } = await responding(() => call('bash', { command: 'true' }))
    expect(output).toMatch(/Only a person can end its wait \(approval\)/)
    expect(task.waiting?.reason).toBe('approval')
  })

  test('cannot lift a pause', async () => {
    const { output, task } = await responding(() => call('signal_wait', { name: 'go' }), 'pause')
    expect(output).toMatch(/Only a person can end its wait \(paused\)/)
    expect(task.waiting?.reason).toBe('paused')
  })

  test('leaves paused a task whose question it answers', async () => {
    const question = () => call('ask_user', { question: 'Which?' })
    const app = await startCast({
      task: question,
      worker: turns(
        create,
        async (request) => {
          await app.act(await app.settled(firstId(request)), 'pause')
          return respond(request)
        },
        'Done.',
      ),
    })
    await app.task()
    expect((await app.settled((await runsOf(app, 'task'))[0])).waiting?.reason).toBe('paused')
    expect(requestsOf(app, 'task')).toHaveLength(1)
  })

  test('is only for the run that created the task', async () => {
    const app = await startCast({
      task: () => call('ask_user', { question: 'Which?' }),
      worker: turns(
        ({ input }) => call('task_respond', { taskId: input, message: 'Blue.' }),
        ({ last }) => last,
      ),
    })
    const task = await app.task('Go.', { agent: 'task' })
    expect((await app.task(task.id)).output).toBe('Error: You did not create that task.')
    expect((await app.settled(task)).waiting).toEqual(task.waiting)
  })
})
