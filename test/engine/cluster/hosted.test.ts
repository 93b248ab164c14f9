// A hosted agent is a process of one node, while its run may move to any.
import { expect, test } from 'vitest'
import { gatewayIn, openRoom } from '../../channels/room.ts'
import { prompts, received, scripted } from '../../support/acp.ts'
import { eventually, isRunning } from '../../support/waiting.ts'
import { createCluster, type Node } from './nodes.ts'

const agents = { worker: { provider: scripted() } }

test('a turn uses the gateway of its node, and that of the next when the first is lost', async () => {
  const cluster = await createCluster({ agents })
  const a = await cluster.node('a')
  const { path, say } = await openRoom(a, ['worker'], { people: ['ada'] })
  const [{ runId }] = (await say('[[await go]][[env NODE_NAME]]')).woke
  const onA = gatewayIn(await eventually(() => prompts(cluster)[0]))
  const b = await cluster.node('b')
  const bodies = async () => (await b.all(`${path}/messages`)).slice(1).map(({ body }) => body)

  await b.post(`${path}/tasks`, { title: 'Made through b' })
  expect(JSON.stringify(await onA.ask('task/list'))).toContain('Made through b')
  await onA.send('<@ada> From a.')
  expect(await bodies()).toEqual(['<@ada> From a.'])
  await a.kill()

  const onB = gatewayIn(await eventually(() => prompts(cluster)[1]))
  const headers = { authorization: `Bearer ${onA.credentials.token}` }
  expect(await onB.ask('whoami')).toMatchObject({ agent: 'worker', turnExecutionId: runId })
  expect(await onB.ask('whoami', {}, { headers })).toBe('401 invalid_token')
  cluster.write({ go: '' })
  await b.settled(runId)
  expect(await bodies()).toEqual(['<@ada> From a.', 'NODE_NAME=b'])
})

/** Approves the run's request, if it is for this command, and returns the run once it has settled. */
async function approve(node: Node, run: { id: string }, label: string) {
  const { waiting } = await node.settled(run)
  expect(waiting).toMatchObject({ reason: 'approval', detail: { label } })
  await node.act(run, 'respond', { waitId: waiting!.id, approve: true })
  return node.settled(run)
}

/** A run that asked on `a`, whose process is still there, and went on at `b` while `a` was frozen. */
async function movedTurn(input: string) {
  const cluster = await createCluster({ agents })
  const a = await cluster.node('a')
  const run = await a.task(input)
  const b = await cluster.node('b')
  a.child.kill('SIGSTOP')
  const moved = await approve(b, run, 'deploy')
  a.child.kill('SIGCONT')
  return { cluster, a, b, moved, left: received(cluster, 'prompt')[0].pid }
}

test('a process whose run has ended on another node is ended', async () => {
  const { moved, left } = await movedTurn('[[ask deploy]]')
  expect(moved).toMatchObject({ output: 'deploy: allow_once' })
  await eventually(() => !isRunning(left))
})

test('a run that comes back to a node gives no approval to the process that it had left there', async () => {
  const { cluster, a, b, moved, left } = await movedTurn('[[ask deploy]][[ask announce]]')
  await b.kill('SIGTERM')
  await approve(a, moved, 'announce')

  const allowed = received(cluster, 'decision').filter(({ optionId }) => optionId === 'allow_once')
  expect(allowed.map(({ title }) => title)).toEqual(['deploy'])
  expect(isRunning(left)).toBe(false)
})
