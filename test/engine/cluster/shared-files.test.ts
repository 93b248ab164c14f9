// What a run has on disk, when `shared` workspaces let it move between nodes.
import { execFileSync } from 'node:child_process'
import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { openRoom } from '../../channels/room.ts'
import { call, calls, turns } from '../../support/model-server.ts'
import { eventually, fileText, isRunning } from '../../support/waiting.ts'
import { createCluster } from './nodes.ts'

const attachments = [{ filename: 'map.txt', data: btoa('North.') }]
const attachedTo = (input: string) => /^- (\/.*)/m.exec(input)![1]
const readsLater = turns(
  call('signal_wait', { name: 'go' }),
  ({ input }) => call('read_file', { path: attachedTo(input) }),
  ({ last }) => last,
)

test('an attachment follows its run to another node, and no other session can read it', async () => {
  const cluster = await createCluster({ script: readsLater })
  const a = await cluster.node('a')
  const run = await a.waiting(await a.start('Read it.', { attachments }), 'signal')
  await a.kill('SIGTERM')
  const b = await cluster.node('b')
  expect(await b.settled(await b.act(run, 'signals/go', {}))).toMatchObject({ output: 'North.' })

  const path = attachedTo(cluster.model.requests[0].input)
  cluster.model.script = turns(
    calls(['read_file', { path }], ['grep', { pattern: 'North' }]),
    'No.',
  )
  await b.task()
  const [read, found] = cluster.model.requests.at(-1)!.results
  expect(read).toContain('no tool may read or write')
  expect(found).not.toContain('map.txt')
})

test.each([
  ['local', 'shared'],
  ['shared', 'local'],
] as const)(
  'an attachment is still read on its node after a change from %s to %s',
  async (from, to) => {
    const cluster = await createCluster({ workspace: from, script: readsLater })
    const before = await cluster.node('a')
    const run = await before.waiting(await before.start('Read it.', { attachments }), 'signal')
    await before.kill('SIGTERM')
    cluster.write({ '.khabot/settings.local.json': { cluster: { workspace: to } } })
    const a = await cluster.node('a')
    expect(await a.settled(await a.act(run, 'signals/go', {}))).toMatchObject({ output: 'North.' })
  },
)

test.each([
  ['a worktree', 'commit'],
  ['a plain folder', 'commit --dry-run'],
])(
  'an isolated task finds its work in %s on another node, and git sees none of it',
  async (_, commit) => {
    const cluster = await createCluster({
      script: turns(
        call('write_file', { path: 'draft', content: 'Half done.' }),
        'Written.',
        call('grep', { pattern: 'Half' }),
        ({ last }) => last,
      ),
    })
    const git = (words: string) =>
      execFileSync('git', words.split(' '), { cwd: cluster.root, encoding: 'utf8', stdio: 'pipe' })
    git('init')
    git('add .')
    git(`-c user.name=Ada -c user.email=ada@example.com ${commit} -m First`)
    const status = git('status --porcelain')
    const a = await cluster.node('a')
    const room = await openRoom(a, ['worker'])
    const { id: taskId } = await room.task()
    await a.send('PUT', `${room.path}/tasks/1/properties/workspace.mode`, { value: 'isolated' })
    await room.wakes('Begin.', { taskId })
    await a.kill('SIGTERM')

    const b = await cluster.node('b')
    const { woke } = await b.post(`${room.path}/messages`, {
      author: 'ada',
      body: 'Go on.',
      taskId,
    })
    const { output, sessionId } = await b.settled(woke[0].runId)
    expect(output).toContain('draft:1:Half done.')
    const { workspace } = await b.get(`/sessions/${sessionId}`)
    expect(readFileSync(join(workspace, 'draft'), 'utf8')).toBe('Half done.')
    expect(git('status --porcelain')).toBe(status)
  },
)

test('a node that comes back ends the command of a cancelled run, and not that of a completed one', async () => {
  const until = 'until [ -e released ] || [ ! -d .khabot ]; do sleep 0.1; done'
  const cluster = await createCluster({
    script: turns(
      ({ input }) => call('bash', { command: `echo $$ > ${input}; ${until}; echo Yes > finished` }),
      ({ input }) => (input === 'completed' ? 'Done.' : call('ask_user', { question: 'And now?' })),
    ),
    settings: { permissions: { allow: ['bash'] } },
  })
  const a = await cluster.node('a')
  const [completed, cancelled] = [await a.start('completed'), await a.start('cancelled')]
  const spared = await fileText(cluster.path('completed'))
  const orphan = await fileText(cluster.path('cancelled'))
  await a.kill('SIGTERM')

  const b = await cluster.node('b')
  expect(await b.settled(completed)).toMatchObject({ status: 'completed' })
  await b.settled(cancelled)
  expect(await b.settled(await b.act(cancelled, 'cancel'))).toMatchObject({ status: 'cancelled' })
  expect(isRunning(orphan)).toBe(true)

  // A clean stop waits for the sweep that the start began.
  await (await cluster.node('a')).kill('SIGTERM')
  expect([isRunning(orphan), isRunning(spared)]).toEqual([false, true])
  cluster.write({ released: '' })
  expect(await fileText(cluster.path('finished'))).toBe('Yes\n')
  await eventually(() => !isRunning(spared))
})
