// What is asked of Temporal beyond a wake: a secure connection, and priorities.
import { execFileSync } from 'node:child_process'
import { once } from 'node:events'
import { connect, type AddressInfo } from 'node:net'
import { createServer } from 'node:tls'
import { Client, Connection } from '@temporalio/client'
import { expect, onTestFinished, test } from 'vitest'
import { cli } from '../../support/cli.ts'
import { temporalAddress } from '../../support/cluster.ts'
import { eventually, gate } from '../../support/waiting.ts'
import { createCluster } from './nodes.ts'

test('a node reaches Temporal over mutual TLS, and says so when it cannot', async () => {
  const cluster = await createCluster({})
  const openssl = (words: string) =>
    execFileSync('openssl', words.split(' '), { cwd: cluster.root, stdio: 'pipe' })
  const issue = 'req -x509 -newkey rsa:2048 -nodes -days 1'
  openssl(`${issue} -subj /CN=authority -keyout ca.key -out ca.pem`)
  openssl(
    `${issue} -subj /CN=leaf -keyout leaf.key -out leaf.pem -CA ca.pem -CAkey ca.key -addext basicConstraints=CA:FALSE -addext subjectAltName=DNS:temporal.test`,
  )
  const [ca, cert, key] = ['ca.pem', 'leaf.pem', 'leaf.key'].map(cluster.read)
  const terms = { ca, cert, key, requestCert: true, ALPNProtocols: ['h2'] }
  const proxy = createServer(terms, (outer) => {
    const inner = connect(Number(temporalAddress!.split(':')[1]), '127.0.0.1')
    outer.on('error', () => inner.destroy()).pipe(inner)
    inner.on('error', () => outer.destroy()).pipe(outer)
  })
  await once(proxy.listen(0, '127.0.0.1'), 'listening')
  onTestFinished(() => void proxy.close())
  const address = `127.0.0.1:${(proxy.address() as AddressInfo).port}`
  const secure = (tls: object) =>
    cluster.write({ '.khabot/settings.local.json': { cluster: { temporal: { address, tls } } } })

  secure({ serverName: 'temporal.test' })
  expect(await cli(cluster.machine('a'), 'start')).toMatchObject({
    code: 1,
    stderr: expect.stringContaining(`Temporal cannot be reached at ${address}`),
  })
  secure({
    serverName: 'temporal.test',
    caFile: 'ca.pem',
    certFile: 'leaf.pem',
    keyFile: 'leaf.key',
  })
  expect(await (await cluster.node('a')).task()).toMatchObject({ output: 'Done.' })
})

test('of the tasks that Temporal has queued, the highest priority starts first', async () => {
  const [began, first] = [gate(), gate<string>()]
  const cluster = await createCluster({
    script: ({ input }) => (input === 'first' ? (began.open(), first.opened) : 'Done.'),
    settings: { concurrency: 1 },
  })
  const a = await cluster.node('a')
  await a.start('first')
  await began.opened
  const runs = []
  for (const [input, priority] of Object.entries({ low: -1, usual: 0, high: 5 })) {
    runs.push(await a.start(input, { priority }))
  }

  const connection = await Connection.connect({ address: temporalAddress })
  onTestFinished(() => connection.close())
  const { workflowService } = new Client({ connection })
  const ACTIVITIES = 2
  const queue = {
    namespace: 'default',
    taskQueue: { name: `${cluster.cluster.name}/any/ordinary` },
    taskQueueType: ACTIVITIES,
    reportStats: true,
  }
  await eventually(async () => {
    const { stats } = await workflowService.describeTaskQueue(queue)
    return Number(stats?.approximateBacklogCount) === runs.length
  })
  first.open('Done.')
  await Promise.all(runs.map(a.settled))
  expect(cluster.model.requests.map(({ input }) => input)).toEqual([
    'first',
    'high',
    'usual',
    'low',
  ])
})
