// From a signal's POST to the model call of the run that it wakes, on a server with nothing else to do.
import { EventEmitter, once } from 'node:events'
import type { RunView } from '../../../dist/runtime/views.js'
import { median, percentile, printTable, target } from '../figures.ts'
import { Instance } from '../instance.ts'
import { startModel } from '../model.ts'

const RUNS = 110
const SIGNALS_PER_RUN = 10
/** Signals that are not counted, while the code is still being compiled. */
const WARM_UP = 100

export default async function signal(): Promise<void> {
  const calls = new EventEmitter<{ call: [at: number] }>()
  const model = await startModel(() => {
    calls.emit('call', performance.now())
    return { calls: [{ name: 'signal_wait', args: { name: 'go' } }] }
  })
  const settings = { models: { main: { base_url: model.url, model: 'bench' } } }
  const instance = await new Instance({ 'settings.json': settings }).start()

  async function parked(id: string): Promise<void> {
    while ((await instance.get<RunView>(`/runs/${id}?wait=0.01`)).status !== 'waiting');
  }

  async function wake(id: string): Promise<number> {
    await parked(id)
    const called = once(calls, 'call') as Promise<[number]>
    const sent = performance.now()
    const [[at]] = await Promise.all([called, instance.post(`/runs/${id}/signals/go`, { sent })])
    return at - sent
  }

  try {
    const times: number[] = []
    for (let run = 0; run < RUNS; run++) {
      const { id } = await instance.post<RunView>('/agents/worker/tasks', { input: 'Wait.' })
      for (let round = 0; round < SIGNALS_PER_RUN; round++) times.push(await wake(id))
      await parked(id)
    }
    const warm = times.slice(WARM_UP)
    const p99 = percentile(warm, 0.99)
    printTable(
      ['signals', 'first, ms', 'median, ms', 'p90, ms', 'p99, ms'],
      [[warm.length, times[0] ?? NaN, median(warm), percentile(warm, 0.9), p99]],
    )
    target('signal to model call, p99 in ms', p99, { atMost: 10 })
  } finally {
    await instance.remove()
    model.close()
  }
}
