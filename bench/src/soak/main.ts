// `npm run soak` takes about ten minutes. `npm run soak -- 0.1` does a tenth of the work, and
// `npm run soak -- crashes limits` only those parts. `SOAK_SEED` repeats a run's random choices,
// though not its timing.
import { crashes } from './crashes.ts'
import { crowd } from './crowd.ts'
import { flat } from './flat.ts'
import { limits } from './limits.ts'
import { SEED } from './random.ts'

const parts: Record<string, (scale: number) => Promise<void>> = { crashes, crowd, flat, limits }

const given = process.argv.slice(2)
const scale = Number(given.find((word) => Number(word) > 0) ?? 1)
const names = given.filter((word) => !(Number(word) > 0))

const unknown = names.find((name) => !Object.hasOwn(parts, name))
if (unknown) {
  console.error(`There is no part "${unknown}". There are: ${Object.keys(parts).join(', ')}.`)
  process.exit(2)
}
console.log(`Node ${process.version}, scale ${scale}, seed ${SEED}`)
for (const [name, part] of Object.entries(parts)) {
  if (names.length > 0 && !names.includes(name)) continue
  console.log(`\n## ${name}\n`)
  const start = performance.now()
  await part(scale).catch((error: unknown) => {
    console.error('FAILED', error)
    process.exitCode = 1
  })
  console.log(`\nThat took ${Math.round((performance.now() - start) / 1000)} s.`)
}
