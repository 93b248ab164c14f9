// The usual way to put an agent on Temporal: the loop is a workflow, and each step an activity.
import { proxyActivities } from '@temporalio/workflow'

export interface Message {
  role: string
  content: string | null
  tool_call_id?: string
  tool_calls?: { id: string; function: { arguments: string } }[]
}

export interface Steps {
  nothing(this: void): Promise<void>
  callModel(this: void, messages: Message[]): Promise<Message>
  callTool(this: void, args: string): Promise<string>
}

const { nothing, callModel, callTool } = proxyActivities<Steps>({
  startToCloseTimeout: '10 minutes',
})

export async function agent(input: string): Promise<string | null> {
  const messages: Message[] = [{ role: 'user', content: input }]
  for (;;) {
    const message = await callModel(messages)
    if (!message.tool_calls) return message.content
    messages.push(message)
    for (const call of message.tool_calls) {
      const content = await callTool(call.function.arguments)
      messages.push({ role: 'tool', tool_call_id: call.id, content })
    }
  }
}

/** The least that Temporal can be asked to do for a task, if it is to notice a lost node. */
export async function empty(): Promise<void> {
  await nothing()
}
