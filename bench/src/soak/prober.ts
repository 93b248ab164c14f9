// Times `/health` from a thread of its own, where the load that the soak makes cannot delay it. It
// asks at a steady rate, answered or not, so that a long stall counts for as long as it lasts.
import { setTimeout as delay } from 'node:timers/promises'
import { parentPort, workerData } from 'node:worker_threads'
import { exchange } from '../../../dist/cli/exchange.js'

const EVERY_MS = 20
const MOST_PROBES = 15_000

async function probe(): Promise<number> {
  const start = performance.now()
  const signal = AbortSignal.timeout(30_000)
  const reply = await exchange(`${workerData as string}/health`, { signal }).catch(() => undefined)
  return reply?.status === 200 ? performance.now() - start : Infinity
}

let wanted = true
parentPort?.once('message', () => (wanted = false))
const probes: Promise<number>[] = []
while (wanted && probes.length < MOST_PROBES) {
  probes.push(probe())
  await delay(EVERY_MS)
}
parentPort?.postMessage(await Promise.all(probes))
