// What many definitions, many files and large files cost.
import { execFile } from 'node:child_process'
import { appendFileSync, mkdirSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { promisify } from 'node:util'
import { rgPath } from '@vscode/ripgrep'
import type { RunView } from '../../../dist/runtime/views.js'
import { median, printTable, target, timings } from '../figures.ts'
import { Instance, memoryOf } from '../instance.ts'
import { startModel } from '../model.ts'

export default async function extensions(): Promise<void> {
  // The input is the call to make, if any.
  const model = await startModel((request) => {
    const { messages } = JSON.parse(request.toString()) as { messages: { content: string }[] }
    const input = messages[1]?.content ?? ''
    if (messages.length > 2 || !input.startsWith('{')) return { text: messages.at(-1)?.content }
    return { calls: [JSON.parse(input) as { name: string; args: object }] }
  })
  const settings = {
    'settings.json': { models: { main: { base_url: model.url, model: 'bench' } } },
  }
  const crowded: Record<string, string> = {}
  for (let n = 0; n < 500; n++)
    crowded[`skills/skill${n}/SKILL.md`] =
      `---\ndescription: Does job number ${n} well.\n---\nSteps.`
  for (let n = 0; n < 200; n++) crowded[`agents/agent${n}/AGENT.md`] = `You are number ${n}.`
  const [bare, full] = [new Instance(settings), new Instance({ ...settings, ...crowded })]
  try {
    await Promise.all([bare.start(), full.start()])
    const [few, many] = [await timeTask(bare, 'Hello', 200), await timeTask(full, 'Hello', 200)]
    target('ms that 500 skills and 200 agents add to a run', many - few, { atMost: 5 })
    await searches(bare, await timeCall(bare, 'list_dir', { path: '.' }))
    await largeFile(bare)
  } finally {
    await Promise.all([bare.remove(), full.remove()])
    model.close()
  }
}

async function timeTask(instance: Instance, input: string, rounds: number): Promise<number> {
  const times = await timings(rounds, async () => {
    const { output } = await instance.post<RunView>('/agents/worker/tasks?wait=600', { input })
    if (typeof output !== 'string' || /^(Error|Invalid)/.test(output))
      throw new Error(String(output))
  })
  return median(times)
}

function timeCall(instance: Instance, name: string, args: object): Promise<number> {
  return timeTask(instance, JSON.stringify({ name, args }), 9)
}

/** `overhead` is that of a task with one trivial call, which is not the search's. */
async function searches(instance: Instance, overhead: number): Promise<void> {
  const cwd = instance.project.root
  for (let n = 0; n < 50_000; n++) {
    const folder = join(cwd, 'tree', `d${n % 50}`, `e${n % 499}`)
    mkdirSync(folder, { recursive: true })
    writeFileSync(
      join(folder, `f${n}.${n % 500 ? 'txt' : 'log'}`),
      `${'some words\n'.repeat(40)}id ${n}\n`,
    )
  }
  const cases = [
    ['grep', { pattern: 'id 4\\d77$' }, ['id 4\\d77$', '.']],
    ['glob', { pattern: '**/*.log' }, ['--files', '-g', '**/*.log']],
  ] as const
  const rows: [string, number, number][] = []
  for (const [name, args, flags] of cases) {
    const theirs = median(await timings(9, () => promisify(execFile)(rgPath, flags, { cwd })))
    rows.push([name, (await timeCall(instance, name, args)) - overhead, theirs])
  }
  printTable(['50,000 files', 'tool, ms', 'ripgrep, ms'], rows)
  for (const [name, ours, theirs] of rows)
    target(`${name} over ripgrep`, ours / theirs, { atMost: 1.5 })
}

async function largeFile(instance: Instance): Promise<void> {
  const chunk = 'a line of a log, as servers write them, day after day, 64 bytes\n'.repeat(2 ** 14)
  writeFileSync(join(instance.project.root, 'small.log'), chunk)
  for (let n = 0; n < 1024; n++) appendFileSync(join(instance.project.root, 'large.log'), chunk)
  const peakReading = async (path: string, offset: number) => {
    await instance.stop()
    await timeCall(await instance.start(), 'read_file', { path, offset, limit: 100 })
    return memoryOf(instance.pid, 'VmHWM')
  }
  const [small, large] = [
    await peakReading('small.log', 1),
    await peakReading('large.log', 16_000_000),
  ]
  target('peak memory reading the end of 1 GB, over that for 1 MB', large / small, { atMost: 1.1 })
}
