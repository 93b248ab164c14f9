// Whether anything piles up in a server that is never restarted. The work comes in equal stretches,
// and the last ones must need no more than the early ones did.
import { readdirSync, readFileSync, statSync } from 'node:fs'
import { setTimeout as delay } from 'node:timers/promises'
import { median, none, printTable, target } from '../figures.ts'
import { memoryOf, type Instance } from '../instance.ts'
import { audit } from './audit.ts'
import { LONG_ITERATIONS, startCast } from './cast.ts'
import { Client } from './client.ts'
import { ERRANDS, task } from './errands.ts'

const ITERATIONS = 100_000
const STRETCHES = 10
const AT_ONCE = 20
/** Long enough for a command's wrapper to end. */
const REST_MS = 500

function childrenOf(pid: number): number {
  return readFileSync(`/proc/${pid}/task/${pid}/children`, 'utf8').split(' ').filter(Boolean).length
}

function gauge({ pid, database }: Instance) {
  return {
    memory: memoryOf(pid, 'VmRSS'),
    descriptors: readdirSync(`/proc/${pid}/fd`).length,
    children: childrenOf(pid),
    wal: statSync(`${database}-wal`).size / 2 ** 20,
  }
}

export async function flat(scale: number): Promise<void> {
  const rounds = Math.ceil((ITERATIONS * scale) / STRETCHES / AT_ONCE / LONG_ITERATIONS)
  const { instance, askedAgain, remove } = await startCast()
  const client = new Client(instance, 60 + 500 * scale)
  let [iterations, tokens] = [0, 0]

  async function round(): Promise<void> {
    const long = Array.from({ length: AT_ONCE }, () => task('long')(client, `t${++tokens}`))
    const others = Object.values(ERRANDS).map((errand) => errand(client, `t${++tokens}`))
    const [runs] = await client.attend(Promise.all([Promise.all(long), ...others]))
    for (const run of runs) iterations += run.iterations
  }

  try {
    await instance.start()
    const samples: ({ iterations: number } & ReturnType<typeof gauge>)[] = []
    for (let stretch = 0; stretch < STRETCHES; stretch++) {
      for (let left = rounds; left > 0; left--) await round()
      await delay(REST_MS)
      samples.push({ iterations, ...gauge(instance) })
    }
    await instance.stop()
    printTable(
      ['iterations', 'memory, MiB', 'descriptors', 'child processes', 'WAL, MiB'],
      samples.map((sample) => Object.values(sample)),
    )
    await audit(instance)
    none('stored replies that were asked for again', askedAgain)

    // The first two stretches fill the caches.
    const [early, late] = [samples.slice(2, 5), samples.slice(-3)]
    const growth = (figure: keyof ReturnType<typeof gauge>) =>
      median(late.map((it) => it[figure])) - median(early.map((it) => it[figure]))
    target('growth of memory, MiB', growth('memory'), { atMost: 25 })
    // Idle connections come and go.
    target('growth of descriptors', growth('descriptors'), { atMost: 15 })
    target('growth of child processes', growth('children'), { atMost: 0 })
    target('largest WAL, MiB', Math.max(...samples.map(({ wal }) => wal)), { atMost: 32 })
  } finally {
    await remove()
  }
}
