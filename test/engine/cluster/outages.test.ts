// The services themselves go away. These tests have their own, to do that to.
import { expect, onTestFinished, test } from 'vitest'
import { cli } from '../../support/cli.ts'
import { call } from '../../support/model-server.ts'
import { startPostgres } from '../../support/postgres-server.ts'
import { startTemporal } from '../../support/temporal-server.ts'
import { eventually } from '../../support/waiting.ts'
import { createCluster } from './nodes.ts'

async function own<Service extends { stop(): Promise<void> }>(starting: Promise<Service>) {
  const service = await starting
  onTestFinished(() => service.stop())
  return service
}

test('PostgreSQL, then Temporal, is restarted under load, and nothing acknowledged is lost', async () => {
  const [postgres, temporal] = [
    await own(startPostgres()),
    await own(startTemporal({ durable: true })),
  ]
  const cluster = await createCluster({
    services: { postgres: postgres.url, temporal: temporal.address },
    script: ({ turn }) => (turn < 4 ? call('record', { ms: 100, turn }) : 'Done.'),
  })
  const nodes = await Promise.all([cluster.node('a'), cluster.node('b')])
  const acknowledged: string[] = []
  async function load() {
    const before = cluster.effects().length
    const runs = await Promise.all(Array.from({ length: 16 }, (_, n) => nodes[n % 2].start()))
    acknowledged.push(...runs.map(({ id }) => id))
    return () => eventually(() => cluster.effects().length >= before + 12)
  }

  await (
    await load()
  )()
  await postgres.kill()
  expect((await nodes[0].send('POST', '/agents/worker/tasks', { input: 'Go.' })).status).toBe(503)
  await postgres.start()

  await (
    await load()
  )()
  await temporal.kill()
  // Work is accepted without it.
  await load()
  await temporal.start()

  const ended = await Promise.all(acknowledged.map(nodes[1].settled))
  expect(ended.map(({ output }) => output)).toEqual(acknowledged.map(() => 'Done.'))
  expect(cluster.repeated()).toEqual([])
}, 180_000)

test('a crash between a commit and its wake strands no run, nor does the loss of Temporal’s data', async () => {
  const temporal = await own(startTemporal())
  const cluster = await createCluster({
    services: { temporal: temporal.address },
    script: ({ raw, turn }) =>
      raw.includes('Sleep.') && turn === 0 ? call('sleep', { seconds: 6 }) : 'Done.',
  })
  const [a, b] = await Promise.all([cluster.node('a'), cluster.node('b')])
  const sleeper = await a.waiting(await a.start('Sleep.'), 'sleep')
  await temporal.kill()
  const run = await a.start()
  await a.kill()
  expect(await cluster.rows('SELECT 1 FROM outbox WHERE run_id = ?', run.id)).toHaveLength(1)

  await temporal.start()
  expect(await b.settled(run)).toMatchObject({ output: 'Done.' })
  await eventually(async () => (await cluster.rows('SELECT 1 FROM outbox')).length === 0)

  expect(await b.get(`/runs/${sleeper.id}`)).toMatchObject({ status: 'waiting' })
  const woken = await cli(cluster.machine('b'), 'cluster', 'wake', '--json')
  expect(JSON.parse(woken.stdout)).toEqual({ runs: 1 })
  expect(await b.settled(sleeper)).toMatchObject({ output: 'Done.' })
}, 120_000)
