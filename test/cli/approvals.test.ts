import { expect, test } from 'vitest'
import { resultsOf, thenDone } from '../steps/safety/fixtures.ts'
import { cli, serve } from '../support/cli.ts'
import { call, calls } from '../support/model-server.ts'
import { createProject } from '../support/project.ts'

const command = 'echo ran >> log'

test('a run that parks, and whose server is killed, is approved twice and acts once', async () => {
  const sandbox = await createProject({ script: thenDone(call('bash', { command })) })
  const first = await serve(sandbox)
  const { id, waiting } = await first.task()
  await first.kill('SIGKILL')

  const second = await serve(sandbox)
  expect((await second.settled(id)).waiting).toEqual(waiting)
  await second.act(id, 'respond', { waitId: waiting?.id, approve: true })
  const again = await cli(sandbox, 'approve', id)
  expect(again).toMatchObject({ code: 1, stderr: expect.stringContaining('no approval open') })
  expect((await second.settled(id)).output).toBe('Done.')
  expect(sandbox.read('log')).toBe('ran\n')
  expect(sandbox.model.requests).toHaveLength(2)
})

test('with no server and no terminal, each command says which one comes next', async () => {
  const sandbox = await createProject({
    script: thenDone(
      calls(
        ['write_file', { path: '../out', content: 'allowed' }],
        ['bash', { command }],
        ['bash', { command }],
        ['bash', { command: 'rm log' }],
        ['ask_user', { question: 'What now?' }],
      ),
    ),
  })
  const parked = await cli(sandbox, 'run', 'worker', 'Go.', '--allow', 'write_file')
  expect(parked).toMatchObject({ code: 3, stdout: '', stderr: expect.stringContaining(command) })
  const [, id, rule] = /approve (run_\w+) .*--allow '(.*)'/.exec(parked.stderr) ?? []

  const approved = await cli(sandbox, 'approve', id, '--allow', rule)
  expect(approved).toMatchObject({ code: 3, stderr: expect.stringContaining('command: rm log') })
  const denied = await cli(sandbox, 'deny', id, 'Keep', 'it.')
  expect(denied).toMatchObject({ code: 3, stderr: expect.stringContaining('What now?') })
  expect(await cli(sandbox, 'respond', id, 'Stop.')).toMatchObject({ code: 0, stdout: 'Done.\n' })

  expect([sandbox.read('../out'), sandbox.read('log')]).toEqual(['allowed', 'ran\nran\n'])
  expect(resultsOf(sandbox).slice(3)).toEqual([
    'The user denied this call. The user said: Keep it.',
    'The user answered: Stop.',
  ])
})
