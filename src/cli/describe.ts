// Runs and steps, in words.
import type { RunView, StepView } from '../runtime/views.ts'
import type { Invocation } from './invocation.ts'
import type { Cell } from './terminal.ts'

const COLOURS = {
  completed: 'green',
  failed: 'red',
  interrupted: 'red',
  waiting: 'yellow',
  stopped: 'yellow',
  running: 'cyan',
} as const

export function coloured(status: string, text = status): Cell {
  return { text, style: COLOURS[status as keyof typeof COLOURS] }
}

export function statusCell({ status, waiting, error }: RunView): Cell {
  const why = waiting?.reason ?? error?.code
  return coloured(status, why ? `${status} (${why})` : status)
}

export function outputText({ output }: RunView): string {
  return typeof output === 'string' ? output : JSON.stringify(output, null, 2)
}

export function suggestionsOf({ waiting }: RunView): string[] {
  return (waiting?.detail.suggestions as string[] | undefined) ?? []
}

/** The arguments are shown whole, since they are what is approved. */
export function describeApproval({ agent, waiting }: RunView): string {
  const { tool, arguments: args, reason } = waiting?.detail ?? {}
  const lines = Object.entries(args as object).map(([name, value]) => {
    const text = typeof value === 'string' ? value : JSON.stringify(value)
    return `  ${name}: ${text.replaceAll('\n', '\n  │ ')}`
  })
  return [`${agent} wants to call ${String(tool)}:`, ...lines, `${String(reason)}.`].join('\n')
}

/** Why a run that needs a person is waiting, and the commands that end the wait. */
export function whatItNeeds(run: RunView, invocation: Invocation): string {
  const { id, waiting } = run
  const { question, error, step } = waiting?.detail ?? {}
  // With the wait's id, a command that is pasted late cannot answer a later question.
  const which = [id, '--wait-id', waiting?.id ?? '']
  const advice = (why: string, ...commands: string[][]) =>
    [why, ...commands.map((words) => `  ${invocation.suggest(...words)}`)].join('\n')

  switch (waiting?.reason) {
    case 'approval': {
      const allows = suggestionsOf(run).flatMap((rule) => ['--allow', rule])
      const always = allows.length > 0 ? [['approve', ...which, ...allows]] : []
      return advice(
        `${describeApproval(run)} Answer with one of:`,
        ['approve', ...which],
        ...always,
        ['deny', ...which],
      )
    }
    case 'question':
      return advice(`${run.agent} asks: ${String(question)}`, ['respond', ...which, 'your answer'])
    case 'retries_exhausted':
      return advice(`${String(error)}\nOnce that is put right:`, ['resume', id])
    case 'crash_loop':
      return advice(
        `The step ${String(step)} was interrupted three times in a row. To try again:`,
        ['resume', id],
      )
    default:
      return advice('The run is paused. To go on:', ['resume', id])
  }
}

export function duration(from: string, to: string): string {
  const ms = Date.parse(to) - Date.parse(from)
  if (ms < 1000) return `${ms} ms`
  if (ms < 120_000) return `${(ms / 1000).toFixed(1)} s`
  if (ms < 7_200_000) return `${Math.round(ms / 60_000)} min`
  return ms < 172_800_000
    ? `${Math.round(ms / 3_600_000)} h`
    : `${Math.round(ms / 86_400_000)} days`
}

export function describeUsage({
  input,
  output,
  cache,
  cost,
  estimated,
}: RunView['tokenUsage']): string {
  const cached = cache > 0 ? ` (${cache} cached)` : ''
  const price = cost === null ? '' : `, cost ${Number(cost.toPrecision(3))}`
  return `${input} tokens in${cached}, ${output} out${price}${estimated ? ', estimated' : ''}`
}

export function describeStep({ outcome, detail }: StepView): string {
  if (outcome === 'interrupted') return 'the process died here'
  const { usage, calls, refused, error, waiting, tool, masked } = detail
  const parts = [
    usage && describeUsage(usage as RunView['tokenUsage']),
    calls && (calls as string[]).join('; '),
    refused && `refused ${refused as string}`,
    masked && `hid ${masked as number} characters`,
    waiting && `waits: ${waiting as string}${tool ? ` of ${tool as string}` : ''}`,
    error,
  ]
  return parts.filter((part) => typeof part === 'string').join('; ')
}
