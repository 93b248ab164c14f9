import { Catalog } from '../../definitions/catalog.ts'
import { examine } from '../../runtime/doctor.ts'
import { EXIT } from '../exit.ts'
import type { Invocation } from '../invocation.ts'
import { print, printJson } from '../terminal.ts'
import { ensureTrusted } from '../trusting.ts'

export async function doctor(invocation: Invocation): Promise<number> {
  const { project } = invocation
  await ensureTrusted(project)
  const json = invocation.flag('json')
  const checks = []
  for await (const check of examine(new Catalog(project), {
    offline: invocation.flag('offline'),
  })) {
    checks.push(check)
    if (!json) print(`${check.status.padEnd(7)} ${check.subject}: ${check.message}`)
  }
  const ok = checks.every(({ status }) => status !== 'error')
  if (json) printJson({ ok, checks })
  return ok ? EXIT.done : EXIT.failed
}
