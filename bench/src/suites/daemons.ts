// What idle daemons cost, and how promptly a tick starts beside them.
import { setTimeout as delay } from 'node:timers/promises'
import type { Page, RunView } from '../../../dist/runtime/views.js'
import { median, target } from '../figures.ts'
import { cpuOf, Instance } from '../instance.ts'
import { startModel } from '../model.ts'

const DAEMONS = 1000
const IDLE_MS = 60_000

export default async function daemons(): Promise<void> {
  const asked: number[] = []
  const model = await startModel(() => (asked.push(Date.now()), { text: 'HEARTBEAT_OK' }))
  const files: Record<string, string | object> = {
    'settings.json': { models: { main: { base_url: model.url, model: 'bench' } } },
    'agents/worker/agent.json': { modes: { daemon: { cron: '* * * * * *' } } },
    'heartbeats/worker.md': 'Check.',
  }
  for (let n = 0; n < DAEMONS; n++) {
    files[`agents/idle${n}/AGENT.md`] = 'Watch.'
    files[`agents/idle${n}/agent.json`] = { modes: { daemon: { cron: `${n % 60} 3 29 2 *` } } }
  }
  const instance = new Instance(files)
  try {
    await instance.start()
    await delay(25_000)
    const { items } = await instance.get<Page<RunView>>('/runs?mode=daemon&limit=15')
    const late = items.map(
      ({ input, startedAt }) => Date.parse(startedAt ?? '') - Date.parse(input.slice(-24)),
    )
    console.log(
      `From the slot to its model call: median ${median(asked.slice(-15).map((at) => at % 1000))} ms`,
    )
    target(
      "ms from a slot to its tick's start, at worst",
      Math.max(...late.filter(Number.isFinite)),
      { atMost: 100 },
    )

    await instance.post('/daemons/worker/stop')
    await delay(2000)
    const before = cpuOf(instance.pid)
    await delay(IDLE_MS)
    target(
      `% of a core for ${DAEMONS} idle daemons`,
      ((cpuOf(instance.pid) - before) / IDLE_MS) * 100,
      { atMost: 1 },
    )
  } finally {
    await instance.remove()
    model.close()
  }
}
