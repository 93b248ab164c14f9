// The worker and the client of that workflow, with the SDK's defaults.
import { randomUUID } from 'node:crypto'
import { fileURLToPath } from 'node:url'
import { Client, Connection } from '@temporalio/client'
import { DefaultLogger, NativeConnection, Runtime, Worker } from '@temporalio/worker'
import { exchange } from '../../../dist/cli/exchange.js'
import type { agent, Message, Steps } from './usual-temporal-workflow.ts'
import { ANSWER, drive, lookup, TOOL, type Workload } from './workload.ts'

/** Returns how long the workload took, and how long as many empty workflows did. */
export async function runUsualTemporal(
  workload: Workload,
  modelUrl: string,
  address: string,
): Promise<{ usual: number; empty: number }> {
  const activities: Steps = {
    nothing: async () => {},
    async callModel(messages) {
      const request = { model: 'bench', tools: [{ type: 'function', function: TOOL }], messages }
      const { body } = await exchange(`${modelUrl}/chat/completions`, { method: 'POST' }, request)
      return (body as { choices: [{ message: Message }] }).choices[0].message
    },
    callTool: async (args) => lookup(JSON.parse(args) as Parameters<typeof lookup>[0]),
  }
  Runtime.install({ logger: new DefaultLogger('ERROR') })
  const taskQueue = randomUUID()
  const workflowsPath = fileURLToPath(new URL('usual-temporal-workflow.js', import.meta.url))
  const native = await NativeConnection.connect({ address })
  const connection = await Connection.connect({ address })
  const { workflow } = new Client({ connection })
  const worker = await Worker.create({ connection: native, taskQueue, workflowsPath, activities })
  const task = (input: string) =>
    workflow.execute<typeof agent>('agent', { taskQueue, workflowId: randomUUID(), args: [input] })
  const emptyTask = () =>
    workflow.execute('empty', { taskQueue, workflowId: randomUUID() }).then(() => ANSWER)
  try {
    return await worker.runUntil(async () => ({
      empty: await drive(workload, emptyTask),
      usual: await drive(workload, task),
    }))
  } finally {
    await Promise.all([native.close(), connection.close()])
  }
}
