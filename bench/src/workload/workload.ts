// The workload. A model that answers at once asks for one call of an in-process tool on each
// iteration, and the tool returns 2 KB of varied text.

export interface Workload {
  name: string
  tasks: number
  iterations: number
  /** Tasks under way at a time. */
  atOnce: number
}

export const LONG: Workload = { name: 'Long', tasks: 1, iterations: 200, atOnce: 1 }
export const WIDE: Workload = { name: 'Wide', tasks: 200, iterations: 10, atOnce: 50 }

/** What one contender did on one workload, in a fresh process. */
export interface Result {
  /** From the first task's start to the last one's answer. Start-up is left out. */
  ms: number
  peakMiB: number
  diskBytes: number
}

export const TOOL = {
  name: 'lookup',
  description: 'Looks up a record.',
  parameters: {
    type: 'object',
    properties: { step: { type: 'integer' }, of: { type: 'integer' } },
    required: ['step', 'of'],
  },
}

export const ANSWER = 'All looked up.'

export function inputFor({ iterations }: Workload): string {
  return `Look up ${iterations} records.`
}

/** Self-contained, since its source is also written into a custom tool. */
export function lookup({ step, of }: { step: number; of: number }): string {
  let text = ''
  while (text.length < 2000)
    text += `${Math.random()
      .toString(36)
      .slice(2, 3 + (text.length % 9))} `
  return `${text}[record ${step} of ${of}]`
}

/** Does every task of a workload, and returns how long that took. */
export async function drive(
  workload: Workload,
  task: (input: string, index: number) => Promise<unknown>,
): Promise<number> {
  let started = 0
  async function worker() {
    while (started < workload.tasks) {
      const answer = await task(inputFor(workload), started++)
      if (answer !== ANSWER) throw new Error(`A task ended with ${JSON.stringify(answer)}`)
    }
  }
  const start = performance.now()
  await Promise.all(Array.from({ length: workload.atOnce }, worker))
  return performance.now() - start
}
