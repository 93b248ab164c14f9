// What is asked of Temporal beyond a wake: a secure connection, and priorities.
import { execFileSync } from 'node:child_process'
import { once } from 'node:events'
import {
  connect as connectHttp2,
  createSecureServer,
  type ClientHttp2Session,
  type IncomingHttpHeaders,
  type ServerHttp2Stream,
} from 'node:http2'
import { connect, type AddressInfo, type Server } from 'node:net'
import { basename } from 'node:path'
import { createServer } from 'node:tls'
import { Client, Connection } from '@temporalio/client'
import { expect, onTestFinished, test } from 'vitest'
import { cli } from '../../support/cli.ts'
import { temporalAddress } from '../../support/cluster.ts'
import { eventually, gate } from '../../support/waiting.ts'
import { createCluster } from './nodes.ts'

type Cluster = Awaited<ReturnType<typeof createCluster>>

const TLS = { serverName: 'temporal.test', caFile: 'ca.pem' }

/** Makes an authority, and one certificate that serves for both ends. */
function certify({ root, read }: Cluster) {
  const openssl = (words: string) =>
    execFileSync('openssl', words.split(' '), { cwd: root, stdio: 'pipe' })
  const issue = 'req -x509 -newkey rsa:2048 -nodes -days 1'
  openssl(`${issue} -subj /CN=authority -keyout ca.key -out ca.pem`)
  openssl(
    `${issue} -subj /CN=leaf -keyout leaf.key -out leaf.pem -CA ca.pem -CAkey ca.key -addext basicConstraints=CA:FALSE -addext subjectAltName=DNS:temporal.test`,
  )
  const [ca, cert, key] = ['ca.pem', 'leaf.pem', 'leaf.key'].map(read)
  return { ca, cert, key }
}

async function addressOf(proxy: Server) {
  await once(proxy.listen(0, '127.0.0.1'), 'listening')
  onTestFinished(() => void proxy.close())
  return `127.0.0.1:${(proxy.address() as AddressInfo).port}`
}

function reach(cluster: Cluster, temporal: object) {
  cluster.write({ '.khabot/settings.local.json': { cluster: { temporal } } })
}

/** Hands a gRPC call on to Temporal, and its answer back. */
function forward(
  temporal: ClientHttp2Session,
  outer: ServerHttp2Stream,
  headers: IncomingHttpHeaders,
) {
  const inner = temporal.request({ ...headers, ':scheme': 'http' })
  let trailers = {}
  outer.on('error', () => {}).on('close', () => inner.destroy())
  outer.on('wantTrailers', () => outer.sendTrailers(trailers))
  inner.on('error', () => outer.destroy()).on('trailers', (sent) => (trailers = sent))
  inner.on('response', (answer) => {
    if (outer.destroyed || outer.closed) return
    // A failure is told in the headers alone.
    const endStream = 'grpc-status' in answer
    outer.respond(answer, { endStream, waitForTrailers: !endStream })
    if (!endStream) inner.pipe(outer)
  })
  outer.pipe(inner)
}

test('the API key goes with every call, the workers’ and the client’s', async () => {
  const cluster = await createCluster({ env: { TEMPORAL_API_KEY: 'a-key-of-temporal-0123456789' } })
  const temporal = connectHttp2(`http://${temporalAddress}`)
  onTestFinished(() => temporal.destroy())
  const calls: IncomingHttpHeaders[] = []
  const proxy = createSecureServer(certify(cluster)).on('stream', (stream, headers) => {
    calls.push(headers)
    forward(temporal, stream, headers)
  })
  reach(cluster, { address: await addressOf(proxy), apiKey: '${TEMPORAL_API_KEY}', tls: TLS })

  expect(await (await cluster.node('a')).task()).toMatchObject({ output: 'Done.' })
  expect(calls.map((headers) => basename(headers[':path']!))).toEqual(
    expect.arrayContaining(['SignalWithStartWorkflowExecution', 'PollActivityTaskQueue']),
  )
  expect(new Set(calls.map(({ authorization }) => authorization))).toEqual(
    new Set(['Bearer a-key-of-temporal-0123456789']),
  )
})

test('an API key alone turns TLS on, so it is never sent in the clear', async () => {
  const cluster = await createCluster({})
  reach(cluster, { apiKey: 'a-key-of-temporal-0123456789' })
  expect(await cli(cluster.machine('a'), 'start')).toMatchObject({
    code: 1,
    stderr: expect.stringContaining(`Temporal cannot be reached at ${temporalAddress}`),
  })
})

test('a node reaches Temporal over mutual TLS, and says so when it cannot', async () => {
  const cluster = await createCluster({})
  const terms = { ...certify(cluster), requestCert: true, ALPNProtocols: ['h2'] }
  const proxy = createServer(terms, (outer) => {
    const inner = connect(Number(temporalAddress!.split(':')[1]), '127.0.0.1')
    outer.on('error', () => inner.destroy()).pipe(inner)
    inner.on('error', () => outer.destroy()).pipe(outer)
  })
  const address = await addressOf(proxy)
  const secure = (tls: object) => reach(cluster, { address, tls })

  secure({ serverName: 'temporal.test' })
  expect(await cli(cluster.machine('a'), 'start')).toMatchObject({
    code: 1,
    stderr: expect.stringContaining(`Temporal cannot be reached at ${address}`),
  })
  secure({ ...TLS, certFile: 'leaf.pem', keyFile: 'leaf.key' })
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
