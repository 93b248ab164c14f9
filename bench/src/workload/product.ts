// The product as a contender: through REST, with default durability, its real prompt and all its tools.
import type { MessageView, RunView, SessionView } from '../../../dist/runtime/views.js'
import { bytesIn } from '../disk.ts'
import { Instance, memoryOf } from '../instance.ts'
import { drive, lookup, TOOL, type Result, type Workload } from './workload.ts'

/** With `compacts`, the window and the context settings are the defaults. Without, nothing is ever dropped. */
export function workloadInstance(modelUrl: string, { compacts = false } = {}): Instance {
  const main = { base_url: modelUrl, model: 'bench' }
  const unbounded = {
    models: { main: { ...main, contextWindow: 1e9 } },
    context: { masking: false },
  }
  return new Instance({
    'settings.json': compacts ? { models: { main } } : unbounded,
    'agents/worker/agent.json': { modes: { task: { maxIterations: 1e6 } } },
    [`tools/${TOOL.name}/tool.json`]: { ...TOOL, replay: 'once', alwaysLoad: true },
    [`tools/${TOOL.name}/index.js`]: `export default ${lookup.toString()}`,
  })
}

export async function runProduct(
  workload: Workload,
  modelUrl: string,
  nodeOptions?: string[],
): Promise<Result & { transcriptBytes: number }> {
  const instance = workloadInstance(modelUrl)
  try {
    await instance.start(nodeOptions)
    const ms = await drive(workload, async (input) => {
      const run = await instance.post<RunView>('/agents/worker/tasks?wait=3600', { input })
      return run.output ?? run
    })
    const peakMiB = memoryOf(instance.pid, 'VmHWM')
    const transcriptBytes = await saidIn(instance)
    await instance.stop()
    return { ms, peakMiB, transcriptBytes, diskBytes: bytesIn(instance.project.instance) }
  } finally {
    await instance.remove()
  }
}

/** The bytes of what was said: texts, and the names and arguments of calls, with no framing. */
async function saidIn(instance: Instance): Promise<number> {
  let bytes = 0
  for (const { id } of await instance.all<SessionView>('/sessions')) {
    for (const { content, toolCalls = [] } of await instance.all<MessageView>(
      `/sessions/${id}/messages`,
    )) {
      bytes += Buffer.byteLength(content + toolCalls.map((it) => it.name + it.arguments).join(''))
    }
  }
  return bytes
}
