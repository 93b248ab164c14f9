// The loop that everyone starts with: the stock client, and nothing stored.
import OpenAI from 'openai'
import { contend } from './contender.ts'
import { lookup, TOOL } from './workload.ts'

await contend(({ modelUrl }) => {
  const client = new OpenAI({ baseURL: modelUrl, apiKey: 'none' })
  const tools = [{ type: 'function', function: TOOL } as const]
  return {
    async task(input) {
      const messages: OpenAI.ChatCompletionMessageParam[] = [{ role: 'user', content: input }]
      for (;;) {
        const { choices } = await client.chat.completions.create({
          model: 'bench',
          tools,
          messages,
        })
        const message = choices[0]?.message
        if (!message?.tool_calls) return message?.content
        messages.push(message)
        for (const call of message.tool_calls.filter((it) => it.type === 'function')) {
          const content = lookup(
            JSON.parse(call.function.arguments) as Parameters<typeof lookup>[0],
          )
          messages.push({ role: 'tool', tool_call_id: call.id, content })
        }
      }
    },
  }
})
