// OpenWorkflow on SQLite: a workflow, and a step for each model call and each tool call.
//
// Left to themselves, its worker polls for work and its client for the result, up to a second
// apart. That would measure the pauses, so here a worker is told when there is work, and the result
// is read as soon as the workflow has returned.
import { EventEmitter, once } from 'node:events'
import { join } from 'node:path'
import { setImmediate as nextTurn } from 'node:timers/promises'
import { OpenWorkflow } from 'openworkflow'
import { BackendSqlite } from 'openworkflow/sqlite'
import { contend } from '../../dist/workload/contender.js'
import { loop, plainActs, type Acts } from '../../dist/workload/loop.js'

await contend(({ modelUrl, folder }) => {
  const backend = BackendSqlite.connect(join(folder, 'backend.db'))
  const client = new OpenWorkflow({ backend })
  const plain = plainActs(modelUrl)
  const returned = new EventEmitter()

  const agent = client.defineWorkflow<{ text: string; key: string }, string | null>(
    { name: 'agent' },
    async ({ input, step }) => {
      let steps = 0
      const acts: Acts = {
        callModel: (messages) =>
          step.run({ name: `call-model-${++steps}` }, () => plain.callModel(messages)),
        callTool: (call) => step.run({ name: `call-tool-${++steps}` }, () => plain.callTool(call)),
      }
      return loop(acts, input.text).finally(() => returned.emit(input.key))
    },
  )

  return {
    async task(text, index) {
      const key = String(index)
      const done = once(returned, key)
      const handle = await agent.run({ text, key })
      await client.newWorker().tick()
      await done
      // Its SQLite is synchronous, so by the next turn the output is stored.
      await nextTurn()
      return handle.result()
    },
    close: () => backend.stop(),
  }
})
