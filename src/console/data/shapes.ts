// What the API answers with. The server's schemas leave details open; here is what we read of them.
import type { RunView, StepView } from '../../runtime/views.ts'

export type {
  ChannelDetail,
  ChannelView as Channel,
  Message as Post,
  TaskView as ChannelTask,
} from '../../channels/shapes.ts'
export type {
  AgentView as Agent,
  DaemonView as Daemon,
  MessageView as Message,
  Page,
  StatusView as ServerStatus,
} from '../../runtime/views.ts'

export interface Run extends Omit<RunView, 'waiting'> {
  waiting: Wait | null
}

export interface Wait extends Omit<NonNullable<RunView['waiting']>, 'detail'> {
  detail: Partial<{
    tool: string
    arguments: unknown
    reason: string
    suggestions: string[]
    question: string
    error: string
    step: string
    name: string
    runId: string
  }>
}

export interface Step extends Omit<StepView, 'detail'> {
  detail: Partial<{
    model: string
    usage: RunView['tokenUsage']
    window: number
    changed: string[]
    /** The last entry of the transcript that a model call was sent. */
    through: number
    calls: string[]
    refused: string
    masked: number
    tool: string
    waiting: string
    error: string
  }>
}

export interface Todo {
  content: string
  status: 'pending' | 'in_progress' | 'completed'
}

export type RunEvent = { seq: number; at: string } & (
  | { type: 'iteration'; iteration: number }
  | { type: 'plan'; todos: Todo[] }
  | { type: 'log'; level: string; message: string }
  | { type: 'text'; kind: string; text: string }
  | { type: 'activity'; id: string; label: string; status: string }
  | { type: 'compaction'; status: string }
  | { type: 'status' | 'custom' }
)
