// Installs and builds whatever is missing, so that a fresh clone needs nothing but Node and npm.
// It is also the `prepare` script, which npm runs without our tools in a global install from git.
import { spawnSync } from 'node:child_process'
import { existsSync, readdirSync, statSync } from 'node:fs'

const compiler = 'node_modules/typescript/bin/tsc'
const bundler = 'node_modules/vite/bin/vite.js'
const installed = 'node_modules/.package-lock.json'

/** @param {string} command @param {string[]} args @param {NodeJS.ProcessEnv} env */
function run(command, args, env = {}) {
  // Progress goes to stderr: stdout belongs to the command that the user asked for.
  const { status } = spawnSync(command, args, { stdio: [0, 2, 2], env: { ...process.env, ...env } })
  if (status !== 0) process.exit(status ?? 1)
}

/** @param {string} file */
const changedAt = (file) => statSync(file, { throwIfNoEntry: false })?.mtimeMs ?? 0

process.chdir(`${import.meta.dirname}/..`)

// During `prepare`, npm is in the middle of an install and has not yet marked it as done.
const preparing = process.env['npm_lifecycle_event'] === 'prepare'
const outdated = !preparing && changedAt('package-lock.json') > changedAt(installed)

if (!process.env['SETUP_INSTALLING'] && (outdated || !existsSync(compiler))) {
  console.error('Installing dependencies.')
  const flags = ['--include=dev', '--global=false', '--dry-run=false', '--prefix=.']
  run('npm', ['ci', ...flags], { SETUP_INSTALLING: '1' })
}
run(process.execPath, [compiler])

/** @param {string} folder @param {string} output @param {string[]} args */
function bundleIfChanged(folder, output, args) {
  const sources = readdirSync(folder, { recursive: true, encoding: 'utf8' })
    .map((file) => `${folder}/${file}`)
    .concat(folder, 'config.json', 'package-lock.json', 'scripts/bundle.js')
  if (Math.max(...sources.map(changedAt)) <= changedAt(output)) return
  run(process.execPath, args, { NODE_ENV: 'production' })
}

bundleIfChanged('src', 'dist/bin/main.js', ['scripts/bundle.js'])
bundleIfChanged('src/console', 'dist/console/index.html', [bundler, 'build', 'src/console'])
