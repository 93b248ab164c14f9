import { expect } from 'vitest'
import { CHECKLIST, MINUTE, quiet, startWebhook } from '../daemons/watch.ts'
import { FakeClock } from '../support/clock.ts'
import { call } from '../support/model-server.ts'
import { agentOf } from '../support/project.ts'
import { sweep } from '../support/sweep.ts'

let clock: FakeClock

await sweep('a slot, a trigger, an alert and a recovery', {
  commits: 32,
  options: () => ({
    clock: (clock = new FakeClock('2027-01-04T12:00:30Z')),
    files: { [CHECKLIST]: 'Check.' },
    agents: { worker: {}, monitor: {} },
    script(request) {
      if (agentOf(request) === 'worker') return call('task_fail', { reason: 'Broke.' })
      return request.input.includes('task.failed')
        ? 'HEARTBEAT_ALERT a task failed'
        : 'HEARTBEAT_OK'
    },
  }),

  async play(app) {
    const hook = await startWebhook()
    const daemon = {
      cron: '* * * * *',
      triggers: ['task.failed'],
      alerts: [{ type: 'webhook', url: hook.url }],
    }
    app.write({ '.khabot/agents/monitor/agent.json': { modes: { daemon } } })
    await quiet(app, clock)
    await app.task()
    await quiet(app, clock)
    clock.advance(MINUTE)
    await quiet(app, clock)

    const ticks = await app.all('/runs?mode=daemon')
    expect(ticks.map(({ output }) => output)).toEqual([
      'HEARTBEAT_OK',
      'HEARTBEAT_ALERT a task failed',
    ])
    // At least once, so a crash may repeat one, but under the same id and never out of order.
    const distinct = hook.alerts.filter(({ id }, at) => id !== hook.alerts[at - 1]?.id)
    expect(distinct.map(({ kind }) => kind)).toEqual(['alert', 'recovered'])
  },
})
