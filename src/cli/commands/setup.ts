import { initProject } from '../../definitions/init.ts'
import { findProject, hasDefinitions } from '../../definitions/project.ts'
import * as trusting from '../../definitions/trust.ts'
import { wrongCall } from '../exit.ts'
import type { Invocation } from '../invocation.ts'
import { print, printJson, tell } from '../terminal.ts'
import { showSurvey } from '../trusting.ts'

export async function init(invocation: Invocation): Promise<void> {
  // Here, and not in a project further up.
  const here = invocation.text('project') ?? '.'
  const { created, kept } = initProject(
    findProject({ cwd: process.cwd(), env: process.env, project: here }),
  )
  if (invocation.flag('json')) return printJson({ created, kept })
  if (invocation.flag('quiet')) return
  for (const path of created) print(`created ${path}`)
  for (const path of kept) print(`kept    ${path}`)
  tell(`\nNext:\n  ${invocation.suggest('doctor')}`)
  tell(`  ${invocation.suggest('run', 'assistant', 'What is in this folder?')}`)
}

export async function trust(invocation: Invocation): Promise<void> {
  const { project } = invocation
  // Trusting an absent folder would vouch for whatever is put there later.
  if (!hasDefinitions(project)) throw wrongCall(`There is no ${project.folder} to trust.`)
  await showSurvey(project)
  trusting.trust(project)
  if (invocation.flag('json')) printJson({ trusted: project.folder })
  else print(`Trusted ${project.folder}`)
}
