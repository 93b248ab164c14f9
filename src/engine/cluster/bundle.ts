// The workflow, bundled for Temporal's sandbox. That takes seconds, so the result is kept if it can be.
import { hash, randomUUID } from 'node:crypto'
import { mkdir, readFile, rename, writeFile } from 'node:fs/promises'
import { createRequire } from 'node:module'
import { fileURLToPath, pathToFileURL } from 'node:url'
import { bundleWorkflowCode, type Logger, type WorkflowBundle } from '@temporalio/worker'

const require = createRequire(import.meta.url)
const BUILT = pathToFileURL(require.resolve('#workflow'))
const CACHE = new URL('../../../node_modules/.cache/', BUILT)

export async function bundleWorkflow(logger: Logger): Promise<WorkflowBundle> {
  const workflowsPath = fileURLToPath(BUILT)
  const sdk = require.resolve('@temporalio/worker/package.json')
  const sources = [workflowsPath, new URL('route.js', BUILT), sdk].map((file) => readFile(file))
  const version = hash('sha256', Buffer.concat(await Promise.all(sources)))
  const file = fileURLToPath(new URL(`workflow-${version}.js`, CACHE))

  const kept = await readFile(file, 'utf8').catch(() => undefined)
  if (kept) return { code: kept }
  const { code } = await bundleWorkflowCode({ workflowsPath, logger })
  // The package may be installed where this user cannot write.
  await keep(file, code).catch(() => {})
  return { code }
}

async function keep(file: string, code: string): Promise<void> {
  const draft = `${file}.${randomUUID()}`
  await mkdir(CACHE, { recursive: true })
  await writeFile(draft, code, { flush: true })
  await rename(draft, file)
}
