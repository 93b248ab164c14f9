// A contender other than the product is a script, run in a fresh process for each measurement.
import { execFile } from 'node:child_process'
import { mkdtempSync, readdirSync, rmSync, statSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { fileURLToPath } from 'node:url'
import { promisify } from 'node:util'
import { drive, type Result, type Workload } from './workload.ts'

interface Setting {
  workload: Workload
  modelUrl: string
  /** For whatever it stores. */
  folder: string
}

interface Prepared {
  task(this: void, input: string, index: number): Promise<unknown>
  close?(): Promise<void> | void
}

/** The script's side. */
export async function contend(
  prepare: (setting: Setting) => Prepared | Promise<Prepared>,
): Promise<void> {
  const setting = JSON.parse(process.argv[2] ?? '') as Setting
  const prepared = await prepare(setting)
  const ms = await drive(setting.workload, prepared.task)
  const peakMiB = process.resourceUsage().maxRSS / 1024
  await prepared.close?.()
  process.stdout.write(JSON.stringify({ ms, peakMiB }), () => process.exit())
}

export async function runScript(
  script: URL,
  workload: Workload,
  modelUrl: string,
): Promise<Result> {
  const folder = mkdtempSync(join(tmpdir(), 'bench-'))
  try {
    const args = [fileURLToPath(script), JSON.stringify({ workload, modelUrl, folder })]
    const { stdout } = await promisify(execFile)(process.execPath, args, {
      env: { PATH: process.env.PATH },
    })
    const diskBytes = readdirSync(folder).reduce(
      (sum, file) => sum + statSync(join(folder, file)).size,
      0,
    )
    return { ...(JSON.parse(stdout.slice(stdout.lastIndexOf('{'))) as Result), diskBytes }
  } finally {
    rmSync(folder, { recursive: true, force: true })
  }
}
