// What Temporal is told of a long run.
import { Client, Connection } from '@temporalio/client'
import { expect, onTestFinished, test } from 'vitest'
import { systemClock } from '../../../src/engine/clock.ts'
import { ClusterDispatcher } from '../../../src/engine/cluster/dispatcher.ts'
import { apply } from '../../../src/engine/effects.ts'
import { Engine } from '../../../src/engine/engine.ts'
import type { Run } from '../../../src/engine/records.ts'
import { migrate } from '../../../src/engine/schema.ts'
import { end, next, wait } from '../../../src/engine/workflow.ts'
import { migrations } from '../../../src/runtime/format.ts'
import { temporalAddress } from '../../support/cluster.ts'
import { postgresUrl } from '../../support/postgres-schema.ts'
import { eventually, gate } from '../../support/waiting.ts'
import { emptyDb, launch, step } from '../world.ts'

test('a run of 20,000 steps and 80 waits keeps every history small, and none holds its data', async () => {
  const db = emptyDb()
  await migrate(db, migrations)
  const errors: unknown[] = []
  const report = (error: unknown) => void errors.push(error)
  const first = step('store', async ({ count }, { clock }) => {
    const state = { count: count + 1, text: 'confidential' }
    if (state.count === 20_000) return next('close', state)
    if (state.count % 250 > 0) return next('first', state)
    return wait('first', state, { reason: 'sleep', until: clock.now() })
  })
  const close = step('store', async (state) => end({ status: 'completed', output: state }, {}))
  const temporal = { address: temporalAddress!, namespace: 'default' }
  const engine = new Engine({
    db,
    clock: systemClock,
    report,
    workflows: { test: { steps: { first, close }, closing: (state) => state } },
    dispatcher: (host) =>
      new ClusterDispatcher(host, {
        name: 'history',
        node: 'only',
        scope: 'all',
        workspace: 'shared',
        postgres: postgresUrl!,
        temporal,
        concurrency: 1,
        isBound: () => false,
        warn: report,
      }),
  })
  onTestFinished(() => engine.stop())
  const ended = gate<Run>()
  engine.changes.on('run', (run) => run.outcome && ended.open(run))
  await engine.start()
  await engine.write(
    async (tx) => {
      for (const effect of launch('long', { state: { count: 0 } })) await apply(tx, effect, 'long')
    },
    { sync: true },
  )
  expect(await ended.opened).toMatchObject({ status: 'completed', stepCount: 20_001 })

  const connection = await Connection.connect(temporal)
  onTestFinished(() => connection.close())
  const { workflow } = new Client({ connection })
  await workflow.getHandle('history/long').result()
  const executions = await eventually(async () => {
    const found = []
    for await (const it of workflow.list({ query: "WorkflowId = 'history/long'" })) found.push(it)
    return found.some(({ status }) => status.name === 'COMPLETED') && found
  })
  expect(executions.length).toBeGreaterThan(1)
  for (const { workflowId, runId } of executions) {
    const { events } = await workflow.getHandle(workflowId, runId).fetchHistory()
    expect(events!.length).toBeLessThan(250)
    const payloads = events!.flatMap((event) => [
      ...(event.activityTaskScheduledEventAttributes?.input?.payloads ?? []),
      ...(event.activityTaskCompletedEventAttributes?.result?.payloads ?? []),
    ])
    const told = payloads.map(({ data }) => Buffer.from(data!).toString()).join()
    expect(told).toContain('"long"')
    expect(told).not.toContain('confidential')
  }
  expect(errors).toEqual([])
}, 120_000)
