import { linkSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { Guard } from '../../src/policy/guard.ts'
import { world } from './world.ts'

test('refuses the database, credentials and instance folders, whether they exist or not', () => {
  const { guard, project, database, at } = world()
  const paths = [
    database,
    join(project.folder, 'auth.json'),
    join(project.folder, 'AUTH.json'),
    join(project.home, 'auth.json'),
    join(project.instance, 'spool/x'),
    join(project.root, '.khabot-shared/khabot/attachments/x'),
    join(project.home, 'instances/other-2/secret'),
  ]
  expect(paths.filter((path) => !guard.refusal(path, []))).toEqual([])
  expect(guard.refusal(at('auth.json'), [])).toBeUndefined()
})

test('refuses every file of a database that is kept in the workspace', () => {
  const { project, at } = world()
  const guard = new Guard({ project, database: at('state.db') })
  const refused = ['', '-wal', '-shm', '-journal', '.txt'].filter((end) =>
    guard.refusal(at(`state.db${end}`), [at('.')]),
  )
  expect(refused).toEqual(['', '-wal', '-shm', '-journal'])
})

test('follows symbolic and hard links', () => {
  const { guard, project, database, at, file, link } = world()
  const targets = [
    `${database}-wal`,
    join(project.folder, 'auth.json'),
    join(project.home, 'instances/other-2/secret'),
  ]
  for (const [index, target] of targets.entries()) {
    link(`soft${index}`, target)
    expect(guard.refusal(at(`soft${index}`), [])).toBeDefined()
    file(target)
    linkSync(target, at(`hard${index}`))
    expect(guard.refusal(at(`hard${index}`), [])).toBeDefined()
  }
})

test('exempts only own folders that lie inside the instance folder', () => {
  const { guard, project, top, link } = world()
  const mine = join(project.instance, 'workspaces/a')
  link(join(mine, 'up'), '../..')
  expect(guard.refusal(join(mine, 'notes.md'), [mine])).toBeUndefined()
  expect(guard.refusal(join(mine, 'up/spool'), [mine])).toBeDefined()
  expect(guard.refusal(`${mine}b/notes.md`, [mine])).toBeDefined()
  expect(guard.refusal(join(project.instance, 'spool'), [top, project.instance])).toBeDefined()
})

test('refuses the ways into a process', () => {
  const { guard, at, link } = world()
  link('me', '/proc/self')
  const paths = [
    '/proc/self/environ',
    `/proc/${process.pid}/task/${process.pid}/mem`,
    '/dev/fd/9',
    at('me/fd/9'),
  ]
  expect(paths.filter((path) => !guard.refusal(path, []))).toEqual([])
})
