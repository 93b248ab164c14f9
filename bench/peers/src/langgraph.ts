// LangGraph's functional API: an entrypoint, and a task for each model call and each tool call.
// Durability is its default, which stores a task's result in the background and does not sync.
import { join } from 'node:path'
import { entrypoint, task } from '@langchain/langgraph'
import { SqliteSaver } from '@langchain/langgraph-checkpoint-sqlite'
import { Database } from '../../dist/sqlite.js'
import { contend } from '../../dist/workload/contender.js'
import { loop, plainActs, type Acts } from '../../dist/workload/loop.js'

await contend(({ modelUrl, folder }) => {
  const database = new Database(join(folder, 'checkpoints.db'))
  const plain = plainActs(modelUrl)
  const callModel = task('call-model', plain.callModel)
  const callTool = task('call-tool', plain.callTool)
  // `task` is typed as a promise of a promise, which these flatten.
  const acts: Acts = {
    callModel: async (messages) => await callModel(messages),
    callTool: async (call) => await callTool(call),
  }
  const agent = entrypoint(
    { name: 'agent', checkpointer: new SqliteSaver(database) },
    (input: string) => loop(acts, input),
  )
  return {
    task: (input, index) => agent.invoke(input, { configurable: { thread_id: String(index) } }),
    close: () => void database.close(),
  }
})
