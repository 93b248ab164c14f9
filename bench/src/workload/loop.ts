// The loop that everyone starts with, on the stock client. A peer makes each of its two acts a step.
import OpenAI from 'openai'
import { lookup, TOOL } from './workload.ts'

export type Message = OpenAI.ChatCompletionMessageParam
export type Call = OpenAI.ChatCompletionMessageFunctionToolCall

export interface Acts {
  callModel(this: void, messages: Message[]): Promise<OpenAI.ChatCompletionMessage>
  callTool(this: void, call: Call): Promise<string>
}

export function plainActs(modelUrl: string): Acts {
  const client = new OpenAI({ baseURL: modelUrl, apiKey: 'none' })
  const tools = [{ type: 'function', function: TOOL } as const]
  return {
    async callModel(messages) {
      const { choices } = await client.chat.completions.create({ model: 'bench', tools, messages })
      if (!choices[0]) throw new Error('The model gave no reply')
      return choices[0].message
    },
    callTool: async (call) =>
      lookup(JSON.parse(call.function.arguments) as Parameters<typeof lookup>[0]),
  }
}

export async function loop({ callModel, callTool }: Acts, input: string): Promise<string | null> {
  const messages: Message[] = [{ role: 'user', content: input }]
  for (;;) {
    const message = await callModel(messages)
    if (!message.tool_calls) return message.content
    messages.push(message)
    for (const call of message.tool_calls.filter((it) => it.type === 'function')) {
      messages.push({ role: 'tool', tool_call_id: call.id, content: await callTool(call) })
    }
  }
}
