import { expect, test } from 'vitest'
import { cli } from '../../support/cli.ts'
import { call, turns } from '../../support/model-server.ts'
import { eventually, fileText, gate, isRunning, never } from '../../support/waiting.ts'
import { createCluster } from './nodes.ts'

/** Well within the time after which a node looks again of its own accord. */
const PROMPT_MS = 2500

test('a task of one node is watched, signalled, approved and cancelled through the other', async () => {
  const cluster = await createCluster({
    workspace: 'local',
    script: turns(
      call('signal_wait', { name: 'go' }),
      call('record'),
      call('bash', { command: 'echo $$ > pid; exec sleep 600' }),
    ),
  })
  const [a, b] = await Promise.all([cluster.node('a'), cluster.node('b')])
  const run = await a.start()
  await b.waiting(run, 'signal')

  const watching = b.settled(run)
  await b.act(run, 'signals/go', { from: 'b' })
  const { waiting } = await watching
  expect(waiting).toMatchObject({ reason: 'approval' })
  expect(cluster.effects()).toMatchObject([{ node: 'a' }])
  await b.act(run, 'respond', { waitId: waiting!.id, approve: true })

  const pid = await fileText(cluster.path('pid'))
  const ending = b.settled(run)
  const cancelledAt = Date.now()
  await b.act(run, 'cancel')
  expect(await ending).toMatchObject({ status: 'cancelled' })
  expect(Date.now() - cancelledAt).toBeLessThan(PROMPT_MS)
  await eventually(() => !isRunning(pid))
  expect(await b.events(run)).toEqual(await a.events(run))
})

test('neither a chat turn nor a cancel waits behind tasks', async () => {
  const busy = gate()
  const cluster = await createCluster({
    script: ({ raw }) => (raw.includes('Hello.') ? 'Hi.' : (busy.open(), never())),
    settings: { concurrency: 1 },
  })
  const a = await cluster.node('a')
  await a.start()
  await busy.opened
  const queued = await a.start()
  expect(await a.chat('Hello.')).toMatchObject({ output: 'Hi.' })
  expect(await a.get(`/runs/${queued.id}`)).toMatchObject({ status: 'pending' })
  await a.act(queued, 'cancel')
  expect(await a.settled(queued)).toMatchObject({ status: 'cancelled' })
})

test('nodes share memory, a NUL is stored, and a command with no server leaves a shared run to the nodes', async () => {
  const cluster = await createCluster({
    script: ({ raw, turn }) => {
      if (raw.includes('Recall.')) return raw.includes('The gate code is 4711') ? 'Known.' : 'No.'
      const note = call('memory_write', { content: 'The gate code is 4711.' })
      return [note, call('bash', { command: "printf 'a\\0b'" }), call('record'), 'Done\0.'][turn]
    },
    settings: { permissions: { allow: ['bash', 'record'] } },
  })
  const a = await cluster.node('a')
  const command = await cli(cluster.machine('laptop'), 'run', 'worker', 'Note it.', '--json')
  expect(command.code).toBe(0)
  const run = JSON.parse(command.stdout)
  expect(run.output).toBe('Done\0.')
  expect(await a.messages(run)).toContainEqual(expect.objectContaining({ content: 'a\0b' }))
  expect(cluster.effects()).toMatchObject([{ node: 'a' }])

  const b = await cluster.node('b')
  expect(await b.task('Recall.')).toMatchObject({ output: 'Known.' })
})

test('with local workspaces, a command with no server advances its own run and no other', async () => {
  const cluster = await createCluster({
    workspace: 'local',
    script: ({ input, turn }) => (input === 'Left.' ? never() : [call('record'), 'Done.'][turn]),
  })
  const a = await cluster.node('a')
  const left = await a.start('Left.')
  await eventually(() => cluster.model.requests.length === 1)
  await a.kill('SIGTERM')

  const command = await cli(cluster.machine('a'), 'run', 'worker', 'Go.')
  expect(command).toMatchObject({ code: 0, stdout: 'Done.\n' })
  expect(cluster.effects()).toMatchObject([{ node: 'a' }])
  expect(await cluster.rows('SELECT epoch FROM runs WHERE id = ?', left.id)).toEqual([{ epoch: 1 }])
})

test('the database’s password and Temporal’s key reach neither a command nor the store', async () => {
  const cluster = await createCluster({
    script: turns(call('bash', { command: 'env; cat .khabot/settings*.json' }), 'Done.'),
    settings: { permissions: { allow: ['bash'] } },
  })
  const { postgres } = cluster.cluster
  cluster.write({ '.khabot/settings.local.json': { cluster: { postgres: '${DATABASE_URL}' } } })
  Object.assign(cluster.env, { DATABASE_URL: postgres })
  const a = await cluster.node('a')
  // Added only now, since it would turn TLS on.
  const apiKey = 'a-key-of-temporal-0123456789'
  cluster.write({
    '.khabot/settings.local.json': {
      cluster: { postgres: '${DATABASE_URL}', temporal: { apiKey } },
    },
  })
  await a.task()
  const stored = JSON.stringify(await cluster.rows('SELECT body FROM entries'))
  expect(stored).toContain('NODE_NAME=a')
  expect(stored).toContain('apiKey')
  expect(stored).not.toContain('DATABASE_URL=')
  for (const secret of [new URL(postgres).password, apiKey]) {
    expect(stored + a.output.stderr).not.toContain(secret)
  }
})
