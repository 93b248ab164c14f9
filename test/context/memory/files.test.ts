import * as fs from 'node:fs'
import { join } from 'node:path'
import { expect, onTestFinished, test, vi } from 'vitest'
import { MemoryFolder } from '../../../src/context/memory/files.ts'
import { findProject } from '../../../src/definitions/project.ts'
import { isTrusted } from '../../../src/definitions/trust.ts'
import { sandbox } from '../../definitions/sandbox.ts'
import { onDisk } from './fixtures.ts'

test('writes only over the version that was read, and leaves nothing staged', async () => {
  const { files, put, text, names } = onDisk()
  expect(await files.write('a.md', 'one', undefined)).toBe(true)
  expect(await files.write('a.md', 'two', undefined)).toBe(false)
  const read = await files.read('a.md')
  put('a.md', 'ONE')
  expect(await files.write('a.md', 'two', read?.version)).toBe(false)
  expect(await files.write('a.md', 'one', read?.version)).toBe(false)
  expect(text('a.md')).toBe('ONE')
  expect(names()).toEqual(['a.md'])
})

test('sees an edit of the same size to a file that it has cached', async () => {
  const { files, put, folder } = onDisk({ 'a.md': 'one' })
  vi.useFakeTimers({ toFake: ['Date'], now: Date.now() + 60_000 })
  onTestFinished(() => void vi.useRealTimers())
  expect((await files.read('a.md'))?.text).toBe('one')
  put('b.md', 'two')
  fs.renameSync(join(folder, 'b.md'), join(folder, 'a.md'))
  expect((await files.read('a.md'))?.text).toBe('two')
})

test("keeps a file's mode, and leaves a read-only file alone", async () => {
  const { files, folder } = onDisk({ 'a.md': 'one' })
  const path = join(folder, 'a.md')
  fs.chmodSync(path, 0o660)
  await files.write('a.md', 'two', (await files.read('a.md'))?.version)
  expect(fs.statSync(path).mode & 0o777).toBe(0o660)
  fs.chmodSync(path, 0o444)
  const { version } = (await files.read('a.md')) ?? {}
  await expect(files.write('a.md', 'three', version)).rejects.toThrow('read-only')
})

test('clears what a crash left staged long ago', async () => {
  const left = `.${'0'.repeat(36)}.staged`
  const { files, folder, names } = onDisk({ [left]: 'half' })
  fs.utimesSync(join(folder, left), 0, 0)
  await files.write('a.md', 'one', undefined)
  expect(names()).toEqual(['a.md'])
})

test.each(['../a.md', '/a.md', 'agents//a.md', 'a\\b.md', 'a\0.md'])('refuses %j', async (path) => {
  const { files } = onDisk()
  await expect(files.read(path)).rejects.toThrow('not a name inside')
  await expect(files.write(path, 'x', undefined)).rejects.toThrow('not a name inside')
})

test.each([
  ['memory', 'outside', 'a.md'],
  ['memory/agents', 'outside', 'agents/a.md'],
  ['memory/a.md', 'outside/a.md', 'a.md'],
  ['memory/a.md', 'outside/absent.md', 'a.md'],
])('follows no link at %s to %s', async (link, target, path) => {
  const { files, project, user } = onDisk()
  fs.mkdirSync(join(user, 'outside'))
  fs.writeFileSync(join(user, 'outside/a.md'), 'private')
  fs.mkdirSync(join(project.folder, link, '..'), { recursive: true })
  fs.symlinkSync(join(user, target), join(project.folder, link))
  await expect(files.read(path)).rejects.toThrow('is a link')
  await expect(files.write(path, 'x', undefined)).rejects.toThrow('is a link')
  expect(await files.list('').catch(() => [])).toEqual([])
  expect(fs.readdirSync(join(user, 'outside'))).toEqual(['a.md'])
})

test('trusts a definitions folder that it creates, and creates none by reading', async () => {
  const { project } = sandbox({}, { KHABOT_TRUST: '' })
  const files = new MemoryFolder(project)
  expect([await files.read('a.md'), await files.list('')]).toEqual([undefined, []])
  expect(fs.existsSync(project.folder)).toBe(false)
  await files.write('a.md', 'one', undefined)
  expect(fs.existsSync(project.folder)).toBe(true)
  expect(isTrusted(project)).toBe(true)
})

test("neither uses nor trusts someone else's folder", async () => {
  const { project, write } = sandbox({}, { KHABOT_TRUST: '' })
  const files = new MemoryFolder(project)
  write({ 'memory/a.md': 'theirs' })
  await expect(files.read('a.md')).rejects.toThrow('not trusted')
  await expect(files.write('b.md', 'one', undefined)).rejects.toThrow('not trusted')
  expect(isTrusted(project)).toBe(false)
})

test('keeps the memory of work in the home folder with its instance', async () => {
  const { user } = sandbox()
  const project = findProject({ cwd: user, env: { HOME: user }, project: '.' })
  await new MemoryFolder(project).write('a.md', 'one', undefined)
  expect(fs.readFileSync(join(project.instance, 'memory/a.md'), 'utf8')).toBe('one')
  expect(fs.readdirSync(project.home)).toEqual(['instances'])
})
