// Long and Wide, for every contender in turn, round after round, each time in a fresh process.
// Timings drift, so only the ratios within one run count.
import { fileURLToPath } from 'node:url'
import { brand } from '../../../dist/definitions/brand.js'
import { median, printTable, target } from '../figures.ts'
import { runScript } from '../workload/contender.ts'
import { workloadModel } from '../workload/model.ts'
import { preparePeers } from '../workload/peers.ts'
import { runProduct } from '../workload/product.ts'
import { LONG, WIDE, type Result, type Workload } from '../workload/workload.ts'

const ROUNDS = Number(process.env.BENCH_ROUNDS ?? 5)

type Contender = (workload: Workload, modelUrl: string) => Promise<Result>

function script(path: string): Contender {
  return (workload, modelUrl) => runScript(path, workload, modelUrl)
}

const own = (file: string) => fileURLToPath(new URL(`../workload/${file}`, import.meta.url))

export default async function workloads(): Promise<void> {
  const peers = preparePeers()
  const contenders: Record<string, Contender> = {
    [brand.product]: runProduct,
    ...Object.fromEntries(peers.map((peer) => [peer.name, script(peer.script)])),
    'plain `openai` loop, nothing stored': script(own('plain-loop.js')),
    '`node:http` loop, nothing stored': script(own('floor.js')),
  }
  const [long, wide] = [await measure(LONG, contenders), await measure(WIDE, contenders)]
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

  const ours = figuresOf(brand.product)
  const against = (figure: keyof typeof ours, best: typeof Math.min) =>
    ours[figure] / best(...peers.map(({ name }) => figuresOf(name)[figure]))
  target("Wide, speed against the fastest peer's", against('wide', Math.max), { atLeast: 2 })
  target("Long, time against the fastest peer's", against('long', Math.min), { atMost: 0.5 })
  target("Wide, memory against the leanest peer's", against('memory', Math.min), { atMost: 0.6 })
  console.log()
  await measureDisk()
}

async function measureDisk(): Promise<void> {
  const model = await workloadModel()
  async function stored(iterations: number) {
    const { transcriptBytes, diskBytes } = await runProduct({ ...LONG, iterations }, model.url)
    const ratio = diskBytes / transcriptBytes
    return { ratio, row: [iterations, transcriptBytes / 1e6, diskBytes / 1e6, ratio] }
  }
  try {
    const [long, longer] = [await stored(LONG.iterations), await stored(10 * LONG.iterations)]
    printTable(['iterations', 'transcript, MB', 'disk, MB', 'ratio'], [long.row, longer.row])
    target("disk against the transcript's bytes", long.ratio, { atMost: 3 })
    // If growth is linear, the ratio stays or falls: the empty tables count for less.
    target('that ratio at ten times the length, against it', longer.ratio / long.ratio, {
      atMost: 1,
    })
  } finally {
    model.close()
  }
}

/** Returns the way to each contender's medians. */
async function measure(
  workload: Workload,
  contenders: Record<string, Contender>,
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
