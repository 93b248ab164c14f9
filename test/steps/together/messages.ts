import { describe, expect, test } from 'vitest'
import { call, calls, turns, type Script } from '../../support/model-server.ts'
import { never } from '../../support/waiting.ts'
import { allEnded, count, held, requestsOf, resultsOf, runsOf, startCast } from './cast.ts'

const ask = (agent: string, message = 'Well?') => call('agent_message', { agent, message })
const echo: Script = ({ last }) => last
const create = (agent: string, input = 'Go.') =>
  ['task_create', { agent, input }] as [string, object]

describe('between agents', () => {
  test('an idle agent answers in a chat that is kept for the pair', async () => {
    const caller = turns(({ input }) => ask('oracle', input), echo)
    const app = await startCast({
      worker: caller,
      other: caller,
      oracle: ({ turn, last }) => `Answer ${turn + 1} to ${last}`,
    })
    expect((await app.task('one')).output).toBe('Answer 1 to [Message from worker]: one')
    expect((await app.task('two')).output).toBe('Answer 2 to [Message from worker]: two')
    const { output } = await app.task('three', { agent: 'other' })
    expect(output).toBe('Answer 1 to [Message from other]: three')
  })

  test('a busy run takes a message between iterations, and a followup once it has finished', async () => {
    const busy = held(calls(['todo_read', {}], ['list_dir', { path: '.' }]))
    const letter = (message: string, followup?: boolean) => ({ agent: 'busy', message, followup })
    const app = await startCast({
      busy: turns(busy.script, 'First answer.', 'Second answer.'),
      worker: turns(
        calls(create('busy')),
        () =>
          busy.asked.then(() =>
            calls(['agent_send', letter('Later.', true)], ['agent_message', letter('Now.')]),
          ),
        'Done.',
      ),
    })
    await app.waiting(await app.start(), 'agent')
    busy.release()
    await allEnded(app)

    const [task, later, now] = await runsOf(app, 'busy')
    expect([task, later, now].map(({ output }) => output)).toEqual([
      'First answer.',
      'Second answer.',
      'First answer.',
    ])
    const [, sent, answer] = resultsOf(app, 'worker')
    expect([sent, answer]).toEqual([`Sent. The message's id is ${later.id}`, 'First answer.'])
    const [, second, third] = requestsOf(app, 'busy')
    expect(second.results[1]).toMatch(/\n\[Message from worker\]: Now\.$/)
    expect(second.raw).not.toContain('Later.')
    expect(third.last).toBe('[Message from worker]: Later.')
  })

  test('runId picks among several runs of one agent', async () => {
    const letter = { agent: 'busy', message: 'For you.' }
    const app = await startCast({
      busy: turns(call('signal_wait', { name: 'go' }), ({ raw }) => `${count(raw, 'For you.')}`),
      worker: turns(
        calls(create('busy', 'one'), create('busy', 'two')),
        ({ results }) =>
          calls(
            ['agent_send', letter],
            ['agent_send', { ...letter, runId: 'run_none' }],
            ['agent_send', { ...letter, runId: results[1].split(' ').at(-1) }],
          ),
        'Done.',
      ),
    })
    const stranger = await app.start('In another tree.', { agent: 'busy' })
    await app.task()
    const [, one, two] = await runsOf(app, 'busy')
    const choices = `Its unfinished runs in this tree: ${one.id}, ${two.id}.`
    expect(resultsOf(app, 'worker').slice(2, 4)).toEqual([
      `Error: Give a runId. ${choices}`,
      `Error: busy has no such run. ${choices}`,
    ])
    const outputs = []
    for (const run of [stranger, one, two]) {
      outputs.push((await app.settled(await app.act(run, 'signals/go'))).output)
    }
    expect(outputs).toEqual(['0', '0', '1'])
  })

  test.each([
    ['a message', ask('b')],
    ['a spawn', call('agent_spawn', { agent: 'b', instruction: 'Go.' })],
  ])('a wait that would close a cycle is refused by name, after %s', async (_, first) => {
    const app = await startCast({
      a: turns(first, echo),
      b: turns(ask('c'), echo),
      c: turns(ask('a'), echo),
    })
    expect((await app.task('Go.', { agent: 'a' })).output).toMatch(/cycle \(c → a → b → c\)/)
    expect(await app.all('/runs')).toHaveLength(3)
  })

  test('of two runs that ask each other at the same moment, one at least is refused', async () => {
    const both =
      (other: string): Script =>
      async ({ turn, last }) => {
        if (turn > 0) return last
        while (requestsOf(app, other).length === 0)
          await app.model.received(app.model.requests.length + 1)
        return ask(other)
      }
    const app = await startCast({
      worker: turns(calls(create('a'), create('b')), 'Done.'),
      a: both('b'),
      b: both('a'),
    })
    await app.task()
    const outputs = (await allEnded(app)).map(({ output }) => output)
    expect(outputs.join()).toMatch(/cycle \((a → b → a|b → a → b)\)/)
  })

  test('a ring of three stops at the hop limit, across a restart', async () => {
    const midway = held(never())
    let interrupted = false
    const passTo =
      (agent: string): Script =>
      (request) => {
        const hop = Number(/hop (\d+)$/.exec(request.last)?.[1] ?? NaN)
        if (Number.isNaN(hop)) return 'Passed on.'
        if (hop !== 16 || interrupted)
          return call('agent_send', { agent, message: `hop ${hop + 1}` })
        interrupted = true
        return midway.script(request)
      }
    const app = await startCast({ a: passTo('b'), b: passTo('c'), c: passTo('a') })
    await app.start('hop 0', { agent: 'a' })
    await midway.asked
    await app.crash()
    const inputs = (await allEnded(app)).map(({ input }) => input)
    expect(inputs).toEqual(Array.from({ length: 33 }, (_, hop) => `hop ${hop}`))
    expect(app.model.requests.filter(({ last }) => /limit of 32 hops/.test(last))).toHaveLength(1)
  })
})

describe('from a person', () => {
  test('a message steers the run after the results of its calls, and shares its answer', async () => {
    const app = await startCast({
      worker: turns(calls(['signal_wait', { name: 'go' }], ['todo_read', {}]), 'Steered.'),
    })
    const run = await app.waiting(await app.start(), 'signal')
    const message = await app.act(run, 'messages', { message: 'Turn left.' })
    await app.act(run, 'signals/go', null)
    expect(await app.settled(message)).toMatchObject({ output: 'Steered.', parentId: run.id })
    expect(app.model.requests.map(({ results }) => results)).toEqual([
      [],
      [
        'The signal came, with: null',
        'The todo list is empty.\n\n[Message from the user]: Turn left.',
      ],
    ])
    const late = await app.send('POST', `/runs/${run.id}/messages`, { message: 'Too late.' })
    expect([late.status, late.body.error.code]).toEqual([409, 'run_ended'])
  })

  test('one that lands between the last reply and the final commit is answered', async () => {
    const reply = held('Finished.')
    const app = await startCast({ worker: turns(reply.script, echo) })
    const run = await app.start()
    await reply.asked

    // The next write is the one that ends the run. The message gets in just before it.
    const db = app.db()
    const write = db.write.bind(db)
    const landed = new Promise<{ id: string }>((resolve) => {
      db.write = async (body, durability) => {
        db.write = write
        resolve(await app.act(run, 'messages', { message: 'One more thing.' }))
        return write(body, durability)
      }
    })
    reply.release()
    expect((await app.settled(await landed)).output).toBe('One more thing.')
    expect(await app.settled(run)).toMatchObject({ output: 'Finished.', iterations: 1 })
  })

  test('cancelling a task drops its queue, but cancelling one message leaves the others', async () => {
    const [first, second] = [held('Finished.'), held(never())]
    const app = await startCast({
      stuck: never,
      worker: (request) =>
        ({ 'Go.': first.script, 'One.': second.script })[request.last]?.(request) ?? request.last,
    })
    const queue = (run: { id: string }, message: string) =>
      app.act(run, 'messages', { message, followup: true })

    const stuck = await app.start('Go.', { agent: 'stuck' })
    const moot = await queue(stuck, 'One.')
    await app.act(stuck, 'cancel')
    expect((await app.settled(moot)).status).toBe('cancelled')

    const run = await app.start()
    const [one, two] = [await queue(run, 'One.'), await queue(run, 'Two.')]
    first.release()
    await second.asked
    await app.act(one, 'cancel')
    expect((await app.settled(two)).output).toBe('Two.')
  })
})
