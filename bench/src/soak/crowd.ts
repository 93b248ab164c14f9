// A thousand runs at once against a slow model, and whether the server still answers promptly.
import { once } from 'node:events'
import { setTimeout as delay } from 'node:timers/promises'
import { Worker } from 'node:worker_threads'
import type { RunView } from '../../../dist/runtime/views.js'
import { median, none, percentile, printTable, target } from '../figures.ts'
import { Instance, memoryOf } from '../instance.ts'
import { startModel } from '../model.ts'
import { Client } from './client.ts'
import { below } from './random.ts'

const RUNS = 1000
const CLIENTS = 10
const ITERATIONS = 4
const SLOWEST_REPLY_MS = 8000

/** It answers nobody until all have asked, which shows that they are under way at once. */
async function slowModel(runs: number) {
  const full = new AbortController()
  const gathered = Promise.race([once(full.signal, 'abort'), delay(60_000, [], { ref: false })])
  let [waiting, peak] = [0, 0]
  const model = await startModel(async (request) => {
    peak = Math.max(peak, ++waiting)
    if (waiting === runs) full.abort()
    await gathered
    await delay(below(SLOWEST_REPLY_MS))
    waiting -= 1
    const iteration = request.toString().split('"role":"tool"').length
    if (iteration === ITERATIONS) return { text: 'Done.' }
    return { calls: [{ name: 'progress_push', args: { data: { iteration } } }] }
  })
  return { ...model, peak: () => peak }
}

export async function crowd(scale: number): Promise<void> {
  const runs = Math.ceil(RUNS * scale)
  const model = await slowModel(runs)
  const models = { main: { base_url: model.url, model: 'soak' } }
  const instance = new Instance({ 'settings.json': { models, concurrency: runs } })
  const client = new Client(instance, 150)
  let made = 0
  async function user(): Promise<void> {
    const mine: RunView[] = []
    while (made++ < runs) mine.push(await client.post('/agents/worker/tasks', { input: 'Work.' }))
    for (const run of mine) await client.completed(run)
  }

  let prober: Worker | undefined
  try {
    await instance.start()
    prober = new Worker(new URL('prober.js', import.meta.url), { workerData: instance.address.url })
    const probed = once(prober, 'message') as Promise<[number[]]>
    await Promise.all(Array.from({ length: CLIENTS }, user))
    prober.postMessage('stop')
    const [times] = await probed

    const p99 = percentile(times, 0.99)
    printTable(
      ['probes', 'median, ms', 'p99, ms', 'slowest, ms', 'peak memory, MiB'],
      [[times.length, median(times), p99, Math.max(...times), memoryOf(instance.pid, 'VmHWM')]],
    )
    target('model calls at once', model.peak(), { atLeast: runs })
    target('/health at p99, ms', p99, { atMost: 50 })
    none('errors of the server', instance.troubles)
  } finally {
    await prober?.terminate()
    await instance.remove()
    model.close()
  }
}
