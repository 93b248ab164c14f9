// Long and Wide, for every contender in turn, round after round, each time in a fresh process.
// Timings drift, so only the ratios within one run count.
import { brand } from '../../../dist/definitions/brand.js'
import { median, printTable, target } from '../figures.ts'
import { runScript } from '../workload/contender.ts'
import { workloadModel } from '../workload/model.ts'
import { runProduct } from '../workload/product.ts'
import { LONG, WIDE, type Result, type Workload } from '../workload/workload.ts'

const ROUNDS = 5

type Contender = (workload: Workload, modelUrl: string) => Promise<Result>

function script(path: string): Contender {
  return (workload, modelUrl) => runScript(new URL(path, import.meta.url), workload, modelUrl)
}

const PLAIN = 'plain `openai` loop, nothing stored'

const contenders: Record<string, Contender> = {
  [brand.product]: runProduct,
  [PLAIN]: script('../workload/plain-loop.js'),
  '`node:http` loop, nothing stored': script('../workload/floor.js'),
}

export default async function workloads(): Promise<void> {
  const [long, wide] = [await measure(LONG), await measure(WIDE)]
  const figuresOf = (name: string) => ({
    long: long(name, 'ms') / LONG.iterations,
    disk: long(name, 'diskBytes') / 1e6,
    wide: (WIDE.tasks * WIDE.iterations * 1000) / wide(name, 'ms'),
    memory: wide(name, 'peakMiB'),
  })
  printTable(
    ['', 'Long, ms an iteration', 'Long, disk MB', 'Wide, iterations a second', 'Wide, peak MiB'],
    Object.keys(contenders).map((name) => [name, ...Object.values(figuresOf(name))]),
  )
  const [ours, plain] = [figuresOf(brand.product), figuresOf(PLAIN)]
  target("Long, speed over the plain loop's", plain.long / ours.long, { atLeast: 0.7 })
  target("Wide, speed over the plain loop's", ours.wide / plain.wide, { atLeast: 0.7 })
}

/** Returns the way to each contender's medians. */
async function measure(
  workload: Workload,
): Promise<(name: string, figure: keyof Result) => number> {
  const model = await workloadModel()
  const results: (Result & { name: string })[] = []
  try {
    for (let round = 0; round < ROUNDS; round++) {
      for (const [name, run] of Object.entries(contenders)) {
        const before = await model.calls()
        results.push({ name, ...(await run(workload, model.url)) })
        const made = (await model.calls()) - before
        if (made !== workload.tasks * (workload.iterations + 1))
          throw new Error(`${name} made ${made} model calls`)
      }
    }
  } finally {
    model.close()
  }
  return (name, figure) => median(results.filter((it) => it.name === name).map((it) => it[figure]))
}
