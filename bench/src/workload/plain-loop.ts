// The stock client, and nothing stored.
import { contend } from './contender.ts'
import { loop, plainActs } from './loop.ts'

await contend(({ modelUrl }) => {
  const acts = plainActs(modelUrl)
  return { task: (input) => loop(acts, input) }
})
