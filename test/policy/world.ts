import { mkdirSync, mkdtempSync, realpathSync, rmSync, symlinkSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { dirname, join, resolve } from 'node:path'
import { onTestFinished } from 'vitest'
import { brand } from '../../src/definitions/brand.ts'
import type { Project } from '../../src/definitions/project.ts'
import { Guard } from '../../src/policy/guard.ts'
import { Policy, type PolicyOptions } from '../../src/policy/policy.ts'

export type Options = Partial<PolicyOptions['rules'] & Omit<PolicyOptions, 'rules'>>

/** A project, a home folder and an instance in a temporary folder. Paths are from the project. */
export function world() {
  const top = realpathSync(mkdtempSync(join(tmpdir(), 'policy-')))
  onTestFinished(() => rmSync(top, { recursive: true, force: true }))
  const root = join(top, 'project')
  const home = join(top, 'user', brand.folder)
  const instance = join(home, 'instances', 'project-1')
  const project: Project = { root, folder: join(root, brand.folder), home, instance, env: {} }
  for (const folder of [project.folder, instance]) mkdirSync(folder, { recursive: true })
  const database = join(instance, 'data.db')
  const guard = new Guard({ project, database })

  const at = (path: string): string => resolve(root, path)
  function prepare(path: string): string {
    mkdirSync(dirname(at(path)), { recursive: true })
    return at(path)
  }
  function policy({ deny = [], ask = [], allow = [], ...scope }: Options = {}): Policy {
    const workspace = scope.workspace ?? root
    const defaults = {
      project,
      workspace,
      guard,
      readable: [],
      own: [workspace],
      commands: () => [],
    }
    return new Policy({ ...defaults, ...scope, rules: { deny, ask, allow } })
  }
  return {
    top,
    project,
    database,
    guard,
    at,
    policy,
    file: (path: string, text = '') => writeFileSync(prepare(path), text),
    link: (path: string, target: string) => symlinkSync(target, prepare(path)),
    read: (path: string, options?: Options) =>
      policy(options).decide('read_file', { kind: 'read', path: at(path) }),
    write: (path: string, options?: Options) =>
      policy(options).decide('write_file', { kind: 'write', path: at(path) }),
    bash: (command: string, options?: Options) =>
      policy(options).decide('bash', { kind: 'shell', command }),
  }
}
