// One run, as told to the model of another.
import type { Outcome, Run } from '../engine/records.ts'
import type { AgentState } from './state.ts'

export function describeTask(run: Run): string {
  const subject = `The task ${run.id} (agent ${run.agent})`
  const { outcome, waiting } = run
  if (outcome?.status === 'completed') {
    return `${subject} completed. Its result, for your information:\n${outputText(outcome)}`
  }
  if (outcome) return `${subject} ${describeFailure(outcome)}`
  if (waiting?.reason === 'question') {
    return `${subject} is waiting with a question, which task_respond answers:\n${String(waiting.detail.question)}`
  }
  const { iterations, progress } = run.state as AgentState
  const status = waiting ? `waiting (${waiting.reason})` : run.status
  const reported = progress ? ` Its progress: ${JSON.stringify(progress.data)}` : ''
  return `${subject} is ${status}, after ${iterations} iterations.${reported}`
}

export function outputText({ output }: { output: unknown }): string {
  return typeof output === 'string' ? output : JSON.stringify(output)
}

export function describeFailure(outcome: Exclude<Outcome, { status: 'completed' }>): string {
  if (outcome.status === 'cancelled') return 'was cancelled.'
  return `failed (${outcome.error.code}): ${outcome.error.message}`
}
