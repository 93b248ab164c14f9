import { existsSync, utimesSync } from 'node:fs'
import { basename, dirname, join } from 'node:path'
import { expect, onTestFinished, test, vi } from 'vitest'
import { startServer } from '../../../src/cli/server.ts'
import { systemClock } from '../../../src/engine/clock.ts'
import { applyRetention } from '../../../src/runtime/retention/retention.ts'
import { archived, DAY, watcher } from '../../operations/fixtures.ts'
import { call } from '../../support/model-server.ts'
import { eventually, gate } from '../../support/waiting.ts'
import { createCluster } from './nodes.ts'

const idsOf = (runs: { id: string }[]) => runs.map(({ id }) => id).sort()

test('two nodes that pass at once archive each ended run once, and touch nothing unfinished', async () => {
  const cluster = await createCluster({
    agents: { worker: {}, watcher },
    script: ({ input, turn }) =>
      input === 'Wait.' && turn === 0 ? call('signal_wait', { name: 'go' }) : 'HEARTBEAT_OK',
  })
  const first = await cluster.node('a')
  const attachments = [{ filename: 'map.txt', data: btoa('North.') }]
  const old = [await first.task('Read it.', { attachments })]
  const attached = dirname(dirname(/^- (\/.*)/m.exec(cluster.model.requests[0].input)![1]))
  utimesSync(attached, 0, 0)
  old.push(...(await Promise.all(Array.from({ length: 12 }, () => first.task()))))
  const tick = async () => first.settled(await first.post('/daemons/watcher/trigger'))
  old.push(await tick(), await tick())
  const latest = await tick()
  await eventually(async () => (await first.all('/daemons'))[0].lastTick?.runId === latest.id)
  const waiting = await first.waiting(await first.start('Wait.'), 'signal')
  const before = await Promise.all([first.steps(waiting), first.messages(waiting)])
  const steps = (await Promise.all(old.map(first.steps))).flat()
  await first.kill('SIGTERM')

  // Passing servers have no chores of their own. Neither deletes until both have written a file.
  const clock = { ...systemClock, now: () => Date.now() + 31 * DAY }
  const machines = ['a', 'b'].map(cluster.machine)
  const bothHaveWritten = gate()
  const passes = machines.map(async ({ project }) => {
    const server = await startServer(project, { passing: true, clock })
    onTestFinished(() => server.stop())
    const { engine } = server.runtime
    const write = engine.write.bind(engine)
    vi.spyOn(engine, 'write').mockImplementationOnce(async (...deletion) => {
      if (machines.every((it) => archived(it, 'runs').length > 0)) bothHaveWritten.open()
      await bothHaveWritten.opened
      return write(...deletion)
    })
    await applyRetention(server.runtime)
    await server.stop()
  })
  await Promise.all(passes)

  const rows = (table: string) => machines.flatMap((it) => archived(it, table))
  const isOld = (id: string) => idsOf(old).includes(id)
  expect(idsOf(rows('runs').filter(({ mode }) => mode !== 'background'))).toEqual(idsOf(old))
  expect(rows('steps').filter(({ run_id }) => isOld(run_id))).toHaveLength(steps.length)
  const entries = rows('entries').map(({ session_id, seq }) => `${session_id} ${seq}`)
  expect(entries).toEqual([...new Set(entries)])
  const holders = machines.filter(({ project }) =>
    existsSync(join(project.instance, 'archive/attachments', basename(attached))),
  )
  expect([holders.length, existsSync(attached)]).toEqual([1, false])

  const b = await cluster.node('b')
  expect(idsOf(await b.all('/runs'))).toEqual(idsOf([latest, waiting]))
  expect(await Promise.all([b.steps(waiting), b.messages(waiting)])).toEqual(before)
  expect((await b.settled(await b.act(waiting, 'signals/go', {}))).status).toBe('completed')
})
