// The peers are a package of their own, so that only those who run the benchmark install them.
import { execFileSync } from 'node:child_process'
import { statSync } from 'node:fs'
import { isBuiltin } from 'node:module'
import { join } from 'node:path'
import { packageRoot } from '../../../dist/definitions/brand.js'

const FOLDER = join(packageRoot, 'bench/peers')

const PEERS: { name: string; script: string; needs?: { module: string; node: string } }[] = [
  { name: 'LangGraph, functional API', script: 'langgraph.js' },
  {
    name: 'OpenWorkflow',
    script: 'openworkflow.js',
    needs: { module: 'node:sqlite', node: '22.13' },
  },
]

/** Installs and builds them, and returns those that this Node can run. */
export function preparePeers(): { name: string; script: string }[] {
  if (changedAt('package-lock.json') > changedAt('node_modules/.package-lock.json')) {
    run('npm', ['ci', '--prefix=.', '--no-audit', '--no-fund'])
  }
  run(process.execPath, [join(packageRoot, 'node_modules/typescript/bin/tsc')])

  return PEERS.flatMap(({ name, script, needs }) => {
    if (!needs || isBuiltin(needs.module)) return { name, script: join(FOLDER, 'dist', script) }
    console.log(`${name} is left out: it needs ${needs.module}, from Node ${needs.node} on.\n`)
    return []
  })
}

function changedAt(file: string): number {
  return statSync(join(FOLDER, file), { throwIfNoEntry: false })?.mtimeMs ?? 0
}

/** Progress goes to stderr, which leaves stdout to the figures. */
function run(command: string, args: string[]): void {
  execFileSync(command, args, { cwd: FOLDER, stdio: ['ignore', 2, 2] })
}
