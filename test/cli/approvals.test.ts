import { expect, test } from 'vitest'
import { resultsOf, thenDone } from '../steps/safety/fixtures.ts'
import { cli, launch, serve } from '../support/cli.ts'
import { call, calls } from '../support/model-server.ts'
import { createProject } from '../support/project.ts'

const command = 'echo ran >> log'
const needsPerson = (why: string) => ({ code: 3, stdout: '', stderr: expect.stringContaining(why) })

test('a run is answered from the command line, across kills of its server', async () => {
  const sandbox = await createProject({
    script: thenDone(
      calls(
        ['write_file', { path: '../out', content: 'allowed' }],
        ['bash', { command }],
        ['bash', { command: 'rm log' }],
        ['ask_user', { question: 'What now?' }],
        ['bash', { command }],
      ),
    ),
  })
  const first = await serve(sandbox)
  const parked = await cli(sandbox, 'run', 'worker', 'Go.', '--allow', 'write_file')
  expect(parked).toMatchObject(needsPerson(command))
  const [, id, rule] = /approve (run_\w+) .*--allow '(.*)'/.exec(parked.stderr) ?? []
  const { waiting } = await first.settled(id)
  await first.kill('SIGKILL')

  const second = await serve(sandbox)
  const approve = () => cli(sandbox, 'approve', id, '--wait-id', `${waiting?.id}`, '--allow', rule)
  expect(await approve()).toMatchObject(needsPerson('command: rm log'))
  expect(await approve()).toMatchObject({ code: 1, stderr: expect.stringContaining('no answer') })
  expect(sandbox.read('log')).toBe('ran\n')

  expect((await cli(sandbox, 'pause', id)).code).toBe(0)
  expect(await cli(sandbox, 'deny', id, 'Keep', 'it.')).toMatchObject(needsPerson('is paused'))
  expect(await cli(sandbox, 'resume', id)).toMatchObject(needsPerson('What now?'))
  await second.kill('SIGKILL')

  expect(await cli(sandbox, 'respond', id, 'Again.')).toMatchObject({ code: 0, stdout: 'Done.\n' })
  expect([sandbox.read('../out'), sandbox.read('log')]).toEqual(['allowed', 'ran\nran\n'])
  expect(resultsOf(sandbox).slice(2, 4)).toEqual([
    'The user denied this call. The user said: Keep it.',
    'The user answered: Again.',
  ])
  expect(sandbox.model.requests).toHaveLength(2)
})

test('in a chat, the next line answers a question, and the work that follows is shown', async () => {
  const script = thenDone(call('ask_user', { question: 'Where?' }), call('list_dir', { path: '.' }))
  const sandbox = await createProject({ script })
  const chat = await launch(sandbox, ['chat', 'worker'], { input: 'Go.\nHere.\n' }).ended
  expect(chat).toMatchObject({ code: 0, stdout: 'Done.\n' })
  expect(chat.stderr).toMatch(/asks: Where\?[^]*→ list_dir \./)
})
