// A default install, which has neither `pg` nor Temporal.
import { spawnSync } from 'node:child_process'
import { cpSync, mkdirSync, readdirSync, symlinkSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { packageRoot } from '../../src/definitions/brand.ts'
import { createProject } from '../support/project.ts'

test('it works on SQLite, and says what to install for a cluster', async () => {
  const sandbox = await createProject({ cluster: false })
  const installed = join(sandbox.user, 'package')
  mkdirSync(join(installed, 'node_modules'), { recursive: true })
  for (const name of ['dist', 'config.json', 'package.json']) {
    cpSync(join(packageRoot, name), join(installed, name), { recursive: true })
  }
  for (const name of readdirSync(join(packageRoot, 'node_modules'))) {
    if (name === 'pg' || name === '@temporalio') continue
    symlinkSync(join(packageRoot, 'node_modules', name), join(installed, 'node_modules', name))
  }
  const run = (...args: string[]) =>
    spawnSync(process.execPath, [join(installed, 'dist/bin/main.js'), ...args], {
      cwd: sandbox.root,
      env: sandbox.env,
      encoding: 'utf8',
    })

  expect(run('runs')).toMatchObject({ status: 0 })
  sandbox.configure({ cluster: { postgres: 'postgres:///never-reached' } })
  const advice = /npm install .*'@temporalio\/worker@\^1[\d.]+' .*'pg@\^8[\d.]+'/
  for (const command of [['start'], ['runs'], ['cluster', 'migrate']]) {
    expect(run(...command)).toMatchObject({ status: 1, stderr: expect.stringMatching(advice) })
  }
})
