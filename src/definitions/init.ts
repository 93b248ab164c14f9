import { cpSync, readdirSync } from 'node:fs'
import { join } from 'node:path'
import { packageRoot } from './brand.ts'
import type { Project } from './project.ts'
import { Scaffold } from './scaffold.ts'

const EXAMPLES = join(packageRoot, 'agents.example')

/** Gives a project the examples that it lacks. The paths returned are relative to its root. */
export function initProject(project: Project): { created: string[]; kept: string[] } {
  const scaffold = new Scaffold(project, 'init')
  for (const path of examples()) {
    scaffold.add(path, (target) =>
      cpSync(join(EXAMPLES, path), target, { recursive: true, force: false }),
    )
  }
  return { created: scaffold.created, kept: scaffold.kept }
}

/** An agent counts as one: our agent.json beside the user's AGENT.md would change their agent. */
function examples(): string[] {
  return readdirSync(EXAMPLES, { withFileTypes: true }).flatMap((entry) =>
    entry.isDirectory()
      ? readdirSync(join(EXAMPLES, entry.name)).map((name) => join(entry.name, name))
      : entry.name,
  )
}
