// What the tools that reach other agents ask of their run. Each answer carries effects, which are
// committed with the call's result: that is why a spawn or a message happens exactly once.
import type { ReturnMode } from '../context/entries.ts'
import type { Output } from './tool.ts'

export interface Letter {
  agent: string
  message: string
  runId?: string
}

export interface Team {
  spawn(job: { agent: string; instruction: string; returnMode?: ReturnMode }): Promise<Output>
  ask(letter: Letter): Promise<Output>
  send(letter: Letter & { followup?: boolean }): Promise<Output>
  createTask(task: {
    agent: string
    input: string
    priority?: number
    tags?: string[]
  }): Promise<Output>
  taskStatus(taskId: string): Promise<Output>
  respond(taskId: string, message: string): Promise<Output>
  subscribe(taskId: string): Promise<Output>
}
