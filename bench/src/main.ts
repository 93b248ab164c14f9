// `npm run bench` runs the workloads. `npm run bench -- <name…>` runs others, and `all` every one.
// A benchmark is a module in `suites/` whose default export measures and prints.
import { readdirSync } from 'node:fs'
import { cpus } from 'node:os'

const known = readdirSync(new URL('suites', import.meta.url))
  .filter((file) => file.endsWith('.js'))
  .map((file) => file.replace(/\.js$/, ''))
const given = process.argv.slice(2)
const names = given.includes('all') ? known : given.length > 0 ? given : ['workloads']

const unknown = names.find((name) => !known.includes(name))
if (unknown) {
  console.error(`There is no benchmark "${unknown}". There are: ${known.join(', ')}.`)
  process.exit(2)
}
console.log(`Node ${process.version}, ${cpus().length} × ${cpus()[0]?.model}`)
for (const name of names) {
  console.log(`\n## ${name}\n`)
  const suite = (await import(`./suites/${name}.js`)) as { default(): Promise<void> }
  await suite.default()
}
