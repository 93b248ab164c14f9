import { resolve } from 'node:path'
import type { Mode } from '../../definitions/agent.ts'
import { applyImport } from '../../definitions/import/apply.ts'
import { planImport } from '../../definitions/import/plan.ts'
import { findProject } from '../../definitions/project.ts'
import { CliError, wrongCall } from '../exit.ts'
import type { Invocation } from '../invocation.ts'
import { isInteractive, print, printJson, safe, tell } from '../terminal.ts'

const OFFERED: Mode[] = ['chat', 'task', 'subagent']

export async function importProject(invocation: Invocation): Promise<void> {
  const source = resolve(invocation.words[0] ?? invocation.text('project') ?? '.')
  // The hooks and servers of a project name its own files, so by default it is converted in place.
  const target = invocation.text('project') ?? source
  const project = findProject({ cwd: process.cwd(), env: process.env, project: target })
  const dryRun = invocation.flag('dry-run')
  const asks = !invocation.flag('yes') && !dryRun
  if (asks && !isInteractive()) {
    throw wrongCall(
      'There is no terminal to ask on. --yes gives every agent every mode; --dry-run only looks.',
    )
  }

  const plan = planImport(source, project)
  const chosen = new Map<string, Mode[]>()
  for (const agent of asks ? plan.agents : []) chosen.set(agent.name, await askModes(agent))
  const outcome = applyImport(plan, { modes: (name) => chosen.get(name) ?? OFFERED, dryRun })

  if (invocation.flag('json')) return printJson(outcome)
  for (const path of outcome.created) print(`${dryRun ? 'would create' : 'created'} ${path}`)
  for (const path of outcome.kept) print(`kept ${path}`)
  for (const { what, why } of outcome.skipped) print(`not carried over: ${what}: ${why}`)
  if (!dryRun) tell(`\nNext, in ${project.root}: ${invocation.suggest('doctor')}`)
}

async function askModes({
  name,
  description,
}: {
  name: string
  description: string
}): Promise<Mode[]> {
  const { multiselect } = await import('@clack/prompts')
  const modes = await multiselect({
    message: safe(
      `Which modes does ${name} get? (${description.replace(/\s+/g, ' ').slice(0, 60)})`,
    ),
    options: OFFERED.map((value) => ({ value })),
    initialValues: OFFERED,
    output: process.stderr,
  })
  if (typeof modes === 'symbol') throw new CliError('interrupted', 'Nothing was imported.')
  return modes
}
