// What 100,000 waiting runs cost a server: start-up time, memory, and processor time while idle.
// They are real runs, made through the API. Half sleep for a month, and half wait for a signal.
import { statSync } from 'node:fs'
import { setTimeout as delay } from 'node:timers/promises'
import type { RunView, StatusView } from '../../../dist/runtime/views.js'
import { median, printTable, target, timings } from '../figures.ts'
import { cpuOf, Instance, memoryOf } from '../instance.ts'
import { startModel } from '../model.ts'

const RUNS = 100_000
const CLIENTS = 50
const STARTS = 5
/** A process that has just been busy collects its garbage for a while. */
const CALM_MS = 30_000
const IDLE_MS = 30_000

const SLEEP = { name: 'sleep', args: { seconds: 30 * 86_400 } }
const SIGNAL = { name: 'signal_wait', args: { name: 'go' } }

async function park(instance: Instance, from: number, to: number): Promise<void> {
  let made = from
  const client = async () => {
    while (made++ < to) {
      const { id } = await instance.post<RunView>('/agents/worker/tasks', { input: 'Wait.' })
      // Not running ahead of the server keeps a backlog out of the memory figure.
      while ((await instance.get<RunView>(`/runs/${id}?wait=0.05`)).status !== 'waiting');
    }
  }
  await Promise.all(Array.from({ length: CLIENTS }, client))
  const { runs } = await instance.get<StatusView>('/status')
  if (runs.waiting !== to) throw new Error(`Expected ${to} to wait: ${JSON.stringify(runs)}`)
}

async function atRest({ pid }: Instance): Promise<{ memory: number; cpu: number }> {
  await delay(CALM_MS)
  const before = cpuOf(pid)
  await delay(IDLE_MS)
  return { memory: memoryOf(pid, 'VmRSS'), cpu: cpuOf(pid) - before }
}

async function restarted(instance: Instance) {
  const starts: number[] = []
  for (let round = 0; round < STARTS; round++) {
    await instance.stop()
    starts.push(...(await timings(1, () => instance.start())))
  }
  return { start: median(starts), ...(await atRest(instance)) }
}

export default async function waiting(): Promise<void> {
  let replies = 0
  const model = await startModel(() => ({ calls: [replies++ % 2 === 0 ? SLEEP : SIGNAL] }))
  const settings = { models: { main: { base_url: model.url, model: 'bench' } } }
  const instance = new Instance({ 'settings.json': settings })
  try {
    const empty = await restarted(instance)
    // Serving requests grows the heap whatever becomes of the runs, so a tenth of them is the base.
    await park(instance, 0, RUNS / 10)
    const tenth = await atRest(instance)
    await park(instance, RUNS / 10, RUNS)
    const all = await atRest(instance)
    const full = await restarted(instance)

    printTable(
      ['server', 'start-up, ms', 'memory, MiB', `CPU in ${IDLE_MS / 1000} idle s, ms`],
      [
        ['started with no runs', empty.start, empty.memory, empty.cpu],
        ['having parked 10,000', '', tenth.memory, tenth.cpu],
        ['having parked 100,000', '', all.memory, all.cpu],
        ['started with 100,000', full.start, full.memory, full.cpu],
      ],
    )
    console.log(`Disk: ${Math.round(statSync(instance.database).size / RUNS)} bytes a run\n`)
    target('start-up with them, ms', full.start, { atMost: 1000 })
    target('memory that they add to a start, MiB', full.memory - empty.memory, { atMost: 20 })
    target('memory that the last 90,000 added, MiB', all.memory - tenth.memory, { atMost: 20 })
    // The kernel counts in ticks of 10 ms.
    target('idle CPU that they add, ms', full.cpu - empty.cpu, { atMost: 10 })
  } finally {
    await instance.remove()
    model.close()
  }
}
