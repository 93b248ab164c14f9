// A daemon named `monitor` on a fake clock, with a webhook that records its alerts.
import { once } from 'node:events'
import { createServer } from 'node:http'
import type { AddressInfo } from 'node:net'
import { json } from 'node:stream/consumers'
import { onTestFinished } from 'vitest'
import { startApp, type App, type AppOptions } from '../support/app.ts'
import { FakeClock } from '../support/clock.ts'

export const MINUTE = 60_000
export const HOUR = 60 * MINUTE
export const CHECKLIST = '.khabot/heartbeats/monitor.md'

/** `statuses` are answered first, then 200. */
export async function startWebhook(statuses: number[] = []) {
  const attempts: any[] = []
  const alerts: any[] = []
  const server = createServer((request, response) => {
    void json(request).then((alert) => {
      response.statusCode = statuses.shift() ?? 200
      attempts.push(alert)
      if (response.statusCode === 200) alerts.push(alert)
      response.end()
    })
  })
  await once(server.listen(0, '127.0.0.1'), 'listening')
  onTestFinished(() => void server.close())
  return { url: `http://127.0.0.1:${(server.address() as AddressInfo).port}/`, attempts, alerts }
}

/** Resolves once nothing is due. With `held`, a tick may stay in its model call. */
export async function quiet(app: App, clock: FakeClock, held = false) {
  await app.get('/daemons')
  const query = `SELECT id FROM runs WHERE due_at <= ?
    AND NOT (? = 1 AND mode = 'daemon' AND step = 'call-model' AND request IS NULL)`
  for (;;) {
    await app.server()
    const due = await app
      .db()
      .read((sql) => sql.get(query, [clock.now(), Number(held)]))
      .catch(() => true)
    if (!due) return
    await new Promise(setImmediate)
  }
}

export async function watch(
  daemon: object,
  options: AppOptions & { at?: string; statuses?: number[] } = {},
) {
  const clock = new FakeClock(options.at ?? '2027-01-04T12:00:30Z')
  const hook = await startWebhook(options.statuses)
  const define = (keys: object) => ({
    modes: {
      task: {},
      daemon: { timezone: 'UTC', alerts: [{ type: 'webhook', url: hook.url }], ...keys },
    },
  })
  const app = await startApp({
    script: () => 'HEARTBEAT_OK',
    ...options,
    clock,
    agents: { monitor: define(daemon), worker: {}, ...options.agents },
    files: { [CHECKLIST]: 'Check the disk.', ...options.files },
  })
  await quiet(app, clock)
  const view = async (name = 'monitor') =>
    (await app.all('/daemons')).find((it) => it.name === name)
  return {
    app,
    clock,
    hook,
    view,
    redefine: (keys: object) => app.write({ '.khabot/agents/monitor/agent.json': define(keys) }),
    ticks: async (name = 'monitor') => (await app.all(`/runs?mode=daemon&agent=${name}`)).reverse(),
    quiet: (held?: boolean) => quiet(app, clock, held),
    /** Moves to the next slot, and lets its tick happen. */
    nextSlot: async (held?: boolean) => {
      clock.set((await view()).nextTickAt)
      await quiet(app, clock, held)
    },
    pages: () => hook.alerts.map(({ kind, text }) => `${kind}: ${text}`),
  }
}
