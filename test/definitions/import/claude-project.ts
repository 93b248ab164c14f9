import { mkdirSync, writeFileSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { applyImport, type ImportOptions } from '../../../src/definitions/import/apply.ts'
import { planImport } from '../../../src/definitions/import/plan.ts'
import { type Files, sandbox } from '../sandbox.ts'

/** A sandbox with `theirs` in the project's root, and `ours` in its definitions folder. */
export function claudeProject(theirs: Files, ours: Files = {}) {
  const box = sandbox(ours, Object.keys(ours).length > 0 ? {} : { KHABOT_TRUST: undefined })
  for (const [name, content] of Object.entries(theirs)) {
    const file = join(box.root, name)
    mkdirSync(dirname(file), { recursive: true })
    const text = typeof content === 'string' ? content : JSON.stringify(content)
    writeFileSync(file, text, { mode: name.endsWith('.sh') ? 0o755 : 0o644 })
  }

  function run(options: Partial<ImportOptions> = {}, from = '.') {
    const plan = planImport(join(box.root, from), box.project)
    const result = applyImport(plan, { modes: () => ['task'], dryRun: false, ...options })
    return { ...result, lost: result.skipped.map(({ what }) => what) }
  }
  return { ...box, run }
}

export function agentFile(name: string, fields = ''): string {
  return `---\nname: ${name}\n${fields}\n---\nHelp.`
}
