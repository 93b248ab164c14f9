// Nodes that are killed or frozen.
import { expect, test } from 'vitest'
import { UNKNOWN_OUTCOME } from '../../../src/steps/execute.ts'
import { call } from '../../support/model-server.ts'
import { customTool } from '../../support/project.ts'
import { eventually, fileText, gate, isRunning } from '../../support/waiting.ts'
import { createCluster } from './nodes.ts'

const toolResults = (messages: any[]) => messages.filter(({ role }) => role === 'tool')

test('the tasks of a node that is killed for good finish on the other within 15 s', async () => {
  const begin = gate()
  const cluster = await createCluster({
    script: async ({ turn }) => {
      await begin.opened
      return turn < 3 ? call('record', { ms: 300, turn }) : 'Done.'
    },
  })
  const [a, b] = await Promise.all([cluster.node('a'), cluster.node('b')])
  const runs = await Promise.all(Array.from({ length: 50 }, (_, n) => (n % 2 ? a : b).start()))
  await Promise.all(runs.map((run) => b.until(run, ({ status }) => status === 'running')))
  begin.open()
  await eventually(() => cluster.effects().filter(({ node }) => node === 'a').length >= 5)
  await a.kill()
  const killedAt = Date.now()

  const ended = await Promise.all(runs.map(b.settled))
  expect(Date.now() - killedAt).toBeLessThan(15_000)
  expect(ended.map(({ output }) => output)).toEqual(runs.map(() => 'Done.'))
  expect(cluster.repeated()).toEqual([])
  const interrupted = "SELECT 1 FROM steps WHERE outcome = 'interrupted' AND name = 'execute'"
  expect(await cluster.rows(interrupted)).not.toEqual([])
})

test('a node that is frozen, and thawed after its run was taken over, commits nothing', async () => {
  const [first, second] = [gate(), gate()]
  const [frozen, thawed] = [gate(), gate()]
  let asked = 0
  const cluster = await createCluster({
    async script() {
      if (++asked === 1) return (first.open(), frozen.opened.then(() => call('record')))
      return (second.open(), thawed.opened.then(() => 'From b.'))
    },
  })
  const a = await cluster.node('a')
  const run = await a.start()
  await first.opened
  a.child.kill('SIGSTOP')
  frozen.open()
  const b = await cluster.node('b')
  await second.opened

  // It wakes up to a reply that asks for an effect. Its clean stop waits for whatever it does.
  a.child.kill('SIGCONT')
  await a.get('/status')
  await a.kill('SIGTERM')
  thawed.open()
  expect(await b.settled(run)).toMatchObject({ output: 'From b.', iterations: 1 })
  expect(cluster.effects()).toEqual([])
  const modelCalls = (await b.steps(run)).filter(({ name }) => name === 'call-model')
  expect(modelCalls.map(({ outcome }) => outcome)).toEqual(['interrupted', 'ok'])
})

test('a command or a keyed write whose node is lost has an unknown outcome, and is not run again', async () => {
  const hold = `async (_, { workspace }) => {
    require('node:fs').appendFileSync(workspace + '/held', 'x')
    await new Promise(() => {})
  }`
  const command = 'echo $$ >> started; until [ -e released ]; do sleep 0.05; done'
  const cluster = await createCluster({
    script: ({ turn, raw }) =>
      turn > 0 ? 'Done.' : raw.includes('Run it.') ? call('bash', { command }) : call('hold'),
    files: customTool('hold', hold, { replay: 'keyed' }),
    settings: { permissions: { allow: ['bash', 'hold'] } },
  })
  const a = await cluster.node('a')
  const runs = [await a.start('Run it.'), await a.start('Write it.')]
  const started = await fileText(cluster.path('started'))
  await fileText(cluster.path('held'))
  await a.kill()
  cluster.write({ released: '' })

  const b = await cluster.node('b')
  for (const run of runs) {
    expect(await b.settled(run)).toMatchObject({ output: 'Done.' })
    expect(toolResults(await b.messages(run))[0].content).toContain(UNKNOWN_OUTCOME)
  }
  expect([cluster.read('started'), cluster.read('held')]).toEqual([started, 'x'])
  await eventually(() => !isRunning(started))
})

test('with local workspaces a session waits for its own node, which collects its command', async () => {
  const command = 'echo $$ >> started; until [ -e released ]; do sleep 0.05; done; echo collected'
  const cluster = await createCluster({
    workspace: 'local',
    script: ({ turn, raw }) =>
      raw.includes('Run it.') && turn === 0 ? call('bash', { command }) : 'Done.',
    settings: { permissions: { allow: ['bash'] } },
  })
  const [a, b] = await Promise.all([cluster.node('a'), cluster.node('b')])
  const chat = await a.chat('Hello.')
  const task = await a.start('Run it.')
  await fileText(cluster.path('started'))
  await a.kill()
  cluster.write({ released: '' })

  const turn = await b.say('Again.', { sessionId: chat.sessionId })
  expect(await b.task('One of your own.')).toMatchObject({ output: 'Done.' })
  // For longer than a takeover takes.
  expect(await b.get(`/runs/${turn.id}?wait=11`)).toMatchObject({ status: 'pending' })
  expect(await b.get(`/runs/${task.id}`)).toMatchObject({ status: 'running' })

  await cluster.node('a')
  expect(await b.settled(turn)).toMatchObject({ output: 'Done.' })
  expect(await b.settled(task)).toMatchObject({ output: 'Done.' })
  expect(toolResults(await b.messages(task))[0].content).toContain('collected')
})

test('a daemon fires once a slot on two nodes, and goes on when either is stopped', async () => {
  const cluster = await createCluster({
    script: () => 'HEARTBEAT_OK',
    agents: { watcher: { modes: { daemon: { cron: '*/2 * * * * *', conflict: 'queue' } } } },
    files: { '.khabot/heartbeats/watcher.md': '- Is all well?' },
  })
  const [a, b] = await Promise.all([cluster.node('a'), cluster.node('b')])
  const ticks = () => b.all('/runs?mode=daemon&status=completed')
  await eventually(async () => (await ticks()).length >= 4)
  await a.kill('SIGTERM')
  const before = (await ticks()).length
  await eventually(async () => (await ticks()).length >= before + 2)
  await b.post('/daemons/watcher/stop')

  const slots = (await ticks()).map(({ input }) => /The slot at (\S+Z)/.exec(input)![1])
  expect(slots).toEqual([...new Set(slots)])
  expect(await cluster.rows("SELECT 1 FROM runs WHERE workflow = 'schedule'")).toHaveLength(1)
})
