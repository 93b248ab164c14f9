import { fork } from 'node:child_process'
import { once } from 'node:events'

/** Starts the workload's model in its own process. */
export async function workloadModel() {
  const child = fork(new URL('model-process.js', import.meta.url))
  const [url] = (await once(child, 'message')) as [string]
  async function calls(): Promise<number> {
    child.send('calls')
    return ((await once(child, 'message')) as [number])[0]
  }
  return { url, calls, close: () => child.kill() }
}
