// The commands that look.
import type { AgentView, Page, RunView, StepView } from '../../runtime/views.ts'
import { runPath, withClient } from '../client.ts'
import {
  coloured,
  describeStep,
  describeUsage,
  duration,
  outputText,
  statusCell,
  whatItNeeds,
} from '../describe.ts'
import { blockerOf } from '../follow.ts'
import { print, printJson, printTable, tell, type Cell } from '../terminal.ts'

export const agents = withClient(async (client, invocation) => {
  const items = await client.all<AgentView>('/agents')
  if (invocation.flag('json')) return printJson({ items, nextCursor: null })
  printTable(
    ['AGENT', 'MODES', 'DESCRIPTION'],
    items.map(({ name, modes, description, error }) => [
      name,
      error ? coloured('failed', 'broken') : Object.keys(modes).join(', '),
      description,
    ]),
  )
  for (const { name, error, warnings } of items) {
    for (const problem of error ? [error] : warnings)
      tell(`${name}: ${problem}`, error ? 'red' : 'yellow')
  }
})

export const runs = withClient(async (client, invocation) => {
  const filters = ['status', 'agent', 'mode', 'tag'].map(
    (name) => [name, invocation.text(name)] as const,
  )
  const query = { ...Object.fromEntries(filters), limit: invocation.number('limit') ?? 20 }
  const page = await client.get<Page<RunView>>('/runs', query)
  if (invocation.flag('json')) return printJson(page)
  if (page.items.length === 0) return tell('No runs.')
  const now = new Date().toISOString()
  printTable(
    ['RUN', 'AGENT', 'MODE', 'STATUS', 'AGE', 'INPUT'],
    page.items.map((run) => [
      run.id,
      run.agent,
      run.mode,
      statusCell(run),
      duration(run.createdAt, now),
      run.input,
    ]),
  )
  if (page.nextCursor) tell('There are more. --limit shows them.', 'dim')
})

export const show = withClient(async (client, invocation) => {
  const run = await client.get<RunView>(runPath(invocation.word(0)))
  if (invocation.flag('json')) return printJson(run)
  const facts: [string, Cell | null | undefined][] = [
    ['run', run.id],
    ['agent', `${run.agent} (${run.mode})`],
    ['status', statusCell(run)],
    ['until', run.waiting?.until],
    ['session', run.sessionId],
    ['parent', run.parentId],
    ['tags', run.tags.join(', ')],
    ['created', run.createdAt],
    ['took', run.startedAt && run.endedAt && duration(run.startedAt, run.endedAt)],
    ['used', `${run.iterations} iterations, ${describeUsage(run.tokenUsage)}`],
    [
      'progress',
      run.progressState.type === 'custom' ? JSON.stringify(run.progressState.data) : null,
    ],
  ]
  printTable(
    [],
    facts.flatMap(([name, value]) => (value ? [[name, value]] : [])),
  )
  print(`\nInput:\n${run.input}`)
  if (run.status === 'completed') print(`\nOutput:\n${outputText(run)}`)
  if (run.error) print(`\nError:\n${run.error.message}`)
  if (run.settled && run.waiting)
    print(`\n${whatItNeeds(await blockerOf(client, run), invocation)}`)
})

export const steps = withClient(async (client, invocation) => {
  const items = await client.all<StepView>(runPath(invocation.word(0), 'steps'))
  if (invocation.flag('json')) printJson({ items, nextCursor: null })
  else printSteps(items)
})

export function printSteps(items: StepView[]): void {
  const rows = items.map((step, at): Cell[] => {
    const { seq, name, attempt, outcome, startedAt, endedAt, detail } = step
    const woken = detail.waiting ? items[at + 1]?.startedAt : undefined
    return [
      String(seq),
      new Date(startedAt).toTimeString().slice(0, 8),
      attempt > 1 ? `${name} (attempt ${attempt})` : name,
      coloured(outcome),
      outcome === 'interrupted' ? '' : duration(startedAt, endedAt),
      describeStep(step) + (woken ? `; waited ${duration(endedAt, woken)}` : ''),
    ]
  })
  printTable(['#', 'AT', 'STEP', 'OUTCOME', 'TOOK', 'DETAIL'], rows)
}
