import type { Project } from '../definitions/project.ts'
import { assertTrusted, isTrusted, trust } from '../definitions/trust.ts'
import { isInteractive, tell } from './terminal.ts'

/** Asks on a terminal. Anywhere else, or if the answer is no, throws. */
export async function ensureTrusted(project: Project): Promise<void> {
  if (!isTrusted(project) && isInteractive()) {
    tell(
      `${project.folder} is not trusted yet. Its files can run code and redirect your keys.`,
      'yellow',
    )
    await showSurvey(project)
    const { confirm } = await import('@clack/prompts')
    const agreed = await confirm({
      message: 'Trust it?',
      initialValue: false,
      output: process.stderr,
    })
    if (agreed === true) trust(project)
  }
  assertTrusted(project)
}

export async function showSurvey(project: Project): Promise<void> {
  const { survey } = await import('../definitions/survey.ts')
  const sections = survey(project)
  if (sections.length === 0) tell('It has no commands, code, URLs or allow rules at present.')
  for (const { title, items } of sections) {
    tell(`${title}:`, 'bold')
    for (const item of items) tell(`  ${item}`)
  }
}
