// The product as a contender: through REST, with default durability, its real prompt and all its tools.
import { statSync } from 'node:fs'
import type { RunView } from '../../../dist/runtime/views.js'
import { Instance, memoryOf } from '../instance.ts'
import { drive, lookup, TOOL, type Result, type Workload } from './workload.ts'

export function workloadInstance(modelUrl: string): Instance {
  const main = { base_url: modelUrl, model: 'bench', contextWindow: 1e9 }
  return new Instance({
    'settings.json': { models: { main }, context: { masking: false } },
    'agents/worker/agent.json': { modes: { task: { maxIterations: 1e6 } } },
    [`tools/${TOOL.name}/tool.json`]: { ...TOOL, replay: 'once', alwaysLoad: true },
    [`tools/${TOOL.name}/index.js`]: `export default ${lookup.toString()}`,
  })
}

export async function runProduct(
  workload: Workload,
  modelUrl: string,
  nodeOptions?: string[],
): Promise<Result> {
  const instance = workloadInstance(modelUrl)
  try {
    await instance.start(nodeOptions)
    const ms = await drive(workload, async (input) => {
      const run = await instance.post<RunView>('/agents/worker/tasks?wait=3600', { input })
      return run.output ?? run
    })
    const peakMiB = memoryOf(instance.pid, 'VmHWM')
    await instance.stop()
    return { ms, peakMiB, diskBytes: statSync(instance.database).size }
  } finally {
    await instance.remove()
  }
}
