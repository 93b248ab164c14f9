import { expect, test } from 'vitest'
import { cast, count, requestsOf, resultsOf, runsOf } from '../steps/together/cast.ts'
import { cli, launch, serve } from '../support/cli.ts'
import { call, calls, turns } from '../support/model-server.ts'
import { createProject } from '../support/project.ts'
import { never } from '../support/waiting.ts'

const spawn = (instruction: string): [string, object] => [
  'agent_spawn',
  { agent: 'child', instruction },
]

test('20 children run at once, and a SIGKILL with 12 done costs only the other 8', async () => {
  const parts = Array.from({ length: 20 }, (_, index) => String(index))
  let killed = false
  const sandbox = await createProject(
    cast({
      worker: turns(calls(...parts.map(spawn)), 'Assembled.'),
      async child({ input }) {
        // None is answered until all have been asked.
        await sandbox.model.received(21)
        return Number(input) < 12 || killed ? `Part ${input}.` : never()
      },
    }),
  )
  const first = await serve(sandbox)
  const watching = launch(sandbox, ['run', 'worker', 'Go.'])
  const [, parent] = await watching.prints('stderr', /resume (\w+)\n/)
  await sandbox.model.received(21)
  for (const child of await runsOf(first, 'child')) {
    if (Number(child.input) < 12) await first.settled(child)
  }
  await watching.prints('stderr', /(✓ done[^]*){12}/)
  expect((await watching.kill()).stderr).not.toContain('Warning')
  await first.kill('SIGKILL')
  killed = true

  const second = await serve(sandbox)
  expect(await second.settled(parent)).toMatchObject({ output: 'Assembled.', iterations: 2 })
  const asked = requestsOf(sandbox, 'child').map(({ input }) => input)
  expect(asked.slice(0, 20).sort()).toEqual(parts.toSorted())
  expect(asked.slice(20).sort()).toEqual(parts.slice(12))
  expect(requestsOf(sandbox, 'worker')).toHaveLength(2)
  expect(resultsOf(sandbox, 'worker')).toEqual(parts.map((part) => `Part ${part}.`))
})

test('with no server, run stops for a child that needs a person, and respond follows both', async () => {
  const sandbox = await createProject(
    cast({
      worker: turns({ text: 'Delegating.', ...calls(spawn('Ship it.')) }, ({ last }) => last),
      child: turns(
        call('ask_user', { question: 'Where to?' }),
        calls(['log_write', { message: 'Shipping.' }], ['signal_wait', { name: 'shipped' }]),
        ({ results }) => `${results[0]} ${results[2]}`,
      ),
    }),
  )
  const run = await cli(sandbox, 'run', 'worker', 'Go.')
  expect(run).toMatchObject({ code: 3, stdout: '' })
  const [parent, child] = [/resume (\w+)/, /respond (\w+)/].map((it) => it.exec(run.stderr)![1])
  const prefix = `  child ${child.slice(-4)}: `
  expect(run.stderr).toContain(
    `Delegating.\n→ agent_spawn child\n${prefix}“Ship it.”\n${prefix}→ ask_user Where to?\n`,
  )

  const answering = launch(sandbox, ['respond', parent, 'Oslo.'])
  await answering.prints('stderr', new RegExp(`To send it: khabot signal ${child} shipped`))
  expect((await cli(sandbox, 'signal', child, 'shipped', '{"boxes": 2}')).code).toBe(0)
  const { code, stdout, stderr } = await answering.ended
  expect([code, stdout]).toEqual([
    0,
    'The user answered: Oslo. The signal came, with: {"boxes":2}\n',
  ])
  expect([`${prefix}info: Shipping.`, 'Delegating.'].map((it) => count(stderr, it))).toEqual([1, 0])
})
