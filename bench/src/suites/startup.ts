// How soon work goes on after `kill -9`, and how soon the CLI answers.
import { execFile } from 'node:child_process'
import { EventEmitter, once } from 'node:events'
import { promisify } from 'node:util'
import type { RunView, StepView } from '../../../dist/runtime/views.js'
import { median, printTable, target, timings } from '../figures.ts'
import { MAIN } from '../instance.ts'
import { startModel } from '../model.ts'
import { workloadInstance } from '../workload/product.ts'
import { TOOL } from '../workload/workload.ts'

const SHORT_STEPS = 50
const LONG_STEPS = 50_000
const RESTARTS = 7
const COMMAND_ROUNDS = 15
const PATIENCE_MS = 600_000

/** It asks for as many calls as it has been granted, and leaves the next request unanswered. */
async function rationedModel() {
  const events = new EventEmitter<{ held: [at: number] }>()
  let [step, granted] = [0, 0]
  const model = await startModel((request) => {
    if (!request.includes('"tools":[')) return { text: 'A summary.' }
    if (step < granted) return { calls: [{ name: TOOL.name, args: { step: ++step, of: granted } }] }
    events.emit('held', performance.now())
    return new Promise(() => {})
  })
  /** Resolves to the time at which a request is left unanswered. */
  async function grant(calls: number): Promise<number> {
    granted += calls
    const signal = AbortSignal.timeout(PATIENCE_MS)
    const [at] = (await once(events, 'held', { signal })) as [number]
    return at
  }
  return { ...model, grant }
}

/** Kills a server whose run has taken at least `steps` and is in a model call, again and again. */
async function recover(steps: number): Promise<{ steps: number; ms: number }> {
  const model = await rationedModel()
  const instance = workloadInstance(model.url, { compacts: true })
  const restart = async (calls: number) => {
    await instance.stop('SIGKILL')
    const startedAt = performance.now()
    const [heldAt] = await Promise.all([model.grant(calls), instance.start()])
    return heldAt - startedAt
  }
  try {
    await instance.start()
    const [, { id }] = await Promise.all([
      // An iteration is at least five steps.
      model.grant(steps / 5),
      instance.post<RunView>('/agents/worker/tasks', { input: 'Look up records.' }),
    ])
    const times: number[] = []
    for (let round = 0; round < RESTARTS; round++) {
      times.push(await restart(0))
      // The run moves on in between, or it would be parked as a crash loop.
      await restart(1)
    }
    const taken = (await instance.all<StepView>(`/runs/${id}/steps`)).length
    if (taken < steps) throw new Error(`The run took only ${taken} steps`)
    return { steps: taken, ms: median(times) }
  } finally {
    await instance.remove()
    model.close()
  }
}

/** The commands take turns, so that a machine's changing load falls on all. */
async function timeCommands(commands: string[][]): Promise<number[]> {
  const model = await rationedModel()
  const instance = workloadInstance(model.url)
  const { root: cwd, env } = instance.project
  try {
    await instance.start()
    const times = await timings(COMMAND_ROUNDS * commands.length, (round) =>
      promisify(execFile)(process.execPath, commands[round % commands.length], { cwd, env }),
    )
    return commands.map((_, index) =>
      median(times.filter((_time, round) => round % commands.length === index)),
    )
  } finally {
    await instance.remove()
    model.close()
  }
}

export default async function startup(): Promise<void> {
  const runs = [await recover(SHORT_STEPS), await recover(LONG_STEPS)]
  printTable(
    ['steps in the run', 'from process start to the next model call, ms'],
    runs.map(({ steps, ms }) => [steps, ms]),
  )
  const [bare = NaN, help = NaN, status = NaN] = await timeCommands([
    ['-e', '0'],
    [MAIN, '--help'],
    [MAIN, 'status'],
  ])
  printTable(['`node -e 0`, ms', '`--help`, ms', '`status`, ms'], [[bare, help, status]])

  for (const { steps, ms } of runs) target(`recovery after ${steps} steps, ms`, ms, { atMost: 500 })
  target('--help against a bare Node', help / bare, { atMost: 3 })
  target('status against a bare Node', status / bare, { atMost: 3 })
}
