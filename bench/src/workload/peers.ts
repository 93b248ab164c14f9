// The peers are a package of their own, so that only those who run the benchmark install them.
import { execFileSync } from 'node:child_process'
import { statSync } from 'node:fs'
import { join } from 'node:path'
import { packageRoot } from '../../../dist/definitions/brand.js'

const FOLDER = join(packageRoot, 'bench/peers')

const PEERS = [
  { name: 'LangGraph, functional API', script: join(FOLDER, 'dist/langgraph.js') },
  { name: 'OpenWorkflow', script: join(FOLDER, 'dist/openworkflow.js') },
]

/** Installs and builds them. */
export function preparePeers(): { name: string; script: string }[] {
  if (changedAt('package-lock.json') > changedAt('node_modules/.package-lock.json')) {
    run('npm', ['ci', '--prefix=.', '--no-audit', '--no-fund'])
  }
  run(process.execPath, [join(packageRoot, 'node_modules/typescript/bin/tsc')])
  return PEERS
}

function changedAt(file: string): number {
  return statSync(join(FOLDER, file), { throwIfNoEntry: false })?.mtimeMs ?? 0
}

/** Progress goes to stderr, which leaves stdout to the figures. */
function run(command: string, args: string[]): void {
  execFileSync(command, args, { cwd: FOLDER, stdio: ['ignore', 2, 2] })
}
