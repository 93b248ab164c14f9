// A contender other than the product is a script, run in a fresh process for each measurement.
import { execFile } from 'node:child_process'
import { mkdtempSync, rmSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { promisify } from 'node:util'
import { bytesIn } from '../disk.ts'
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
  script: string,
  workload: Workload,
  modelUrl: string,
): Promise<Result> {
  const folder = mkdtempSync(join(tmpdir(), 'bench-'))
  try {
    const args = [script, JSON.stringify({ workload, modelUrl, folder })]
    const { stdout } = await promisify(execFile)(process.execPath, args, {
      env: { PATH: process.env.PATH },
    })
    const diskBytes = bytesIn(folder)
    return { ...(JSON.parse(stdout.slice(stdout.lastIndexOf('{'))) as Result), diskBytes }
  } finally {
    rmSync(folder, { recursive: true, force: true })
  }
}
