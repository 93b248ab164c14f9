// The least that the workload can cost: `node:http`, and nothing stored.
import { exchange } from '../../../dist/cli/exchange.js'
import { contend } from './contender.ts'
import { lookup, TOOL } from './workload.ts'

interface Message {
  content: string | null
  tool_calls?: { id: string; function: { arguments: string } }[]
}

await contend(({ modelUrl }) => ({
  async task(input) {
    const tools = [{ type: 'function', function: TOOL }]
    const messages: object[] = [{ role: 'user', content: input }]
    for (;;) {
      const request = { model: 'bench', tools, messages }
      const { body } = await exchange(`${modelUrl}/chat/completions`, { method: 'POST' }, request)
      const message = (body as { choices: { message: Message }[] }).choices[0]?.message
      if (!message?.tool_calls) return message?.content
      messages.push(message)
      for (const call of message.tool_calls) {
        const content = lookup(JSON.parse(call.function.arguments) as Parameters<typeof lookup>[0])
        messages.push({ role: 'tool', tool_call_id: call.id, content })
      }
    }
  },
}))
