// Wide on one node and on two, beside the usual Temporal design on the same Temporal.
// BENCH_POSTGRES (a URL) and BENCH_TEMPORAL (host:port) name the services, which should be idle.
import { randomBytes } from 'node:crypto'
import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { brand } from '../../../dist/definitions/brand.js'
import { Postgres } from '../../../dist/engine/cluster/postgres.js'
import type { RunView } from '../../../dist/runtime/views.js'
import { printTable, target } from '../figures.ts'
import { cpuOf, memoryOf } from '../instance.ts'
import { workloadModel } from '../workload/model.ts'
import { workloadInstance } from '../workload/product.ts'
import { runUsualTemporal } from '../workload/usual-temporal.ts'
import { drive, WIDE } from '../workload/workload.ts'

const ITERATIONS = WIDE.tasks * WIDE.iterations

interface Services {
  postgres: string
  address: string
}

export default async function cluster(): Promise<void> {
  const { BENCH_POSTGRES: postgres, BENCH_TEMPORAL: address } = process.env
  if (!postgres || !address) {
    return console.log('Not run: set BENCH_POSTGRES and BENCH_TEMPORAL. See docs/cluster.md.')
  }
  const model = await workloadModel()
  try {
    const one = await runNodes(1, model.url, { postgres, address })
    const two = await runNodes(2, model.url, { postgres, address })
    const ms = await runUsualTemporal(WIDE, model.url, address)
    const usual = (ITERATIONS * 1000) / ms.usual
    const made = await model.calls()
    if (made !== 3 * (ITERATIONS + WIDE.tasks)) throw new Error(`There were ${made} model calls`)
    printTable(
      ['', 'Wide, iterations a second', "Nodes' CPU, ms an iteration", 'Peak MiB a node'],
      [
        [`${brand.product}, one node`, ...Object.values(one)],
        [`${brand.product}, two nodes`, ...Object.values(two)],
        ['Temporal, an activity a step', usual, '', ''],
        ['Temporal, one empty activity a task', (ITERATIONS * 1000) / ms.empty, '', ''],
      ],
    )
    target('One node, speed over an activity a step', one.speed / usual, { atLeast: 10 })
    target('Two nodes, speed over an activity a step', two.speed / usual, { atLeast: 10 })
  } finally {
    model.close()
  }
}

/** In a schema of their own, which is dropped afterwards. */
async function runNodes(count: number, modelUrl: string, { postgres, address }: Services) {
  const name = `bench_${randomBytes(8).toString('hex')}`
  const url = new URL(postgres)
  url.searchParams.set('options', `-c search_path=${name}`)
  const settings = { name, postgres: url.href, temporal: { address }, workspace: 'shared' }
  const db = new Postgres(postgres)
  await db.write((sql) => sql.run(`CREATE SCHEMA ${name}`), { sync: true })
  const nodes = Array.from({ length: count }, () => workloadInstance(modelUrl))
  const cpu = () => nodes.reduce((sum, { pid }) => sum + cpuOf(pid), 0)
  try {
    for (const node of nodes) {
      const file = join(node.project.folder, 'settings.local.json')
      writeFileSync(file, JSON.stringify({ cluster: settings }))
      await node.start()
    }
    const before = cpu()
    const ms = await drive(WIDE, async (input, index) => {
      const path = '/agents/worker/tasks?wait=3600'
      const run = await nodes[index % count]?.post<RunView>(path, { input })
      return run?.output ?? run
    })
    return {
      speed: (ITERATIONS * 1000) / ms,
      cpu: (cpu() - before) / ITERATIONS,
      memory: Math.max(...nodes.map(({ pid }) => memoryOf(pid, 'VmHWM'))),
    }
  } finally {
    await Promise.all(nodes.map((node) => node.remove()))
    await db.write((sql) => sql.run(`DROP SCHEMA ${name} CASCADE`), { sync: true })
    await db.close()
  }
}
