import { execFileSync } from 'node:child_process'
import * as fs from 'node:fs'
import * as fc from 'fast-check'
import { expect, test } from 'vitest'
import { Secrets } from '../../src/policy/secrets.ts'
import { editFile } from '../../src/tools/files/edit-file.ts'
import { writeFile } from '../../src/tools/files/write-file.ts'
import { sandbox } from './sandbox.ts'

const isRoot = process.getuid?.() === 0
const edit = (old_string: string, new_string: string, replace_all = false) => ({
  path: 'f',
  old_string,
  new_string,
  replace_all,
})

test.each([
  ['dollar patterns', 'a b', edit('b', "$& $1 $$ $'"), "a $& $1 $$ $'"],
  ['CRLF and a BOM', '\uFEFFa\r\nb\r\n', edit('a\nb', 'a\nx\nb'), '\uFEFFa\r\nx\r\nb\r\n'],
  ['a line added to CRLF', 'a\r\nb', edit('b', 'b\nc'), 'a\r\nb\r\nc'],
  ['mixed line ends', 'a\r\nb\nc\r\nd\n', edit('a\nb\nc', 'A\nB\nC'), 'A\r\nB\nC\r\nd\n'],
  ['a line that moves', 'a\r\nb\nc\n', edit('a\nb\n', 'b\n'), 'b\nc\n'],
  ['CRLF sent for an LF file', 'a\nb\n', edit('a\r\nb', 'b\r\na'), 'b\na\n'],
  ['replace_all', 'a\r\na\n', edit('a', 'a\na', true), 'a\r\na\r\na\na\n'],
])('edit_file handles %s', async (_, before, args, after) => {
  const box = sandbox({ f: before })
  await box.run(editFile, args)
  expect(box.read('f')).toBe(after)
})

test('an edit changes no byte outside its match', async () => {
  const box = sandbox()
  const text = fc.string({ unit: fc.constantFrom('a', 'é', '😀', '\n', '\r\n', ' ') })
  await fc.assert(
    fc.property(text, text, text, async (before, inner, after) => {
      box.write('f', `${before}<${inner}>${after}`)
      await box.run(editFile, edit(`<${inner}>`, `[${inner.replaceAll('\r', '')}]`))
      expect(box.read('f')).toBe(`${before}[${inner}]${after}`)
    }),
    { seed: 1, numRuns: 25 },
  )
})

test.each([
  ['x', edit('y', 'z'), 'not found'],
  ['\tif (a)', edit('  if (a)', 'z'), 'with this whitespace'],
  ['aaa', edit('aa', 'b'), 'occurs 2 times'],
  ['x', edit('x', 'x'), 'the same'],
  ['x', edit('', 'y'), 'is empty'],
  ['😀', edit('\uD83D', 'x'), 'surrogate'],
  [Buffer.from('caf\xe9 x', 'latin1'), edit('x', 'y'), 'not UTF-8'],
])('edit_file refuses and changes nothing: %#', async (content, args, message) => {
  const box = sandbox({ f: content })
  await expect(box.run(editFile, args)).rejects.toThrow(message)
  expect(fs.readFileSync(box.path('f'))).toEqual(Buffer.from(content))
  expect(fs.readdirSync(box.workspace)).toEqual(['f'])
})

test('write_file makes folders, and keeps the style of a file that it replaces', async () => {
  const box = sandbox({ f: '\uFEFFa\r\nb\nc\r\n' })
  const created = await box.text(writeFile, { path: 'x/y/z', content: 'é\r\n' })
  expect([created, box.read('x/y/z')]).toEqual(['Created x/y/z (4 bytes).', 'é\r\n'])
  await box.run(writeFile, { path: 'f', content: 'a\nb\nc\nd\n' })
  expect(box.read('f')).toBe('\uFEFFa\r\nb\nc\r\nd\r\n')
})

test('write_file refuses a pipe, a folder, and a lossy copy of a file that is not UTF-8', async () => {
  const box = sandbox({ f: Buffer.from('caf\xe9', 'latin1') })
  execFileSync('mkfifo', [box.path('pipe')])
  const write = (path: string) => box.run(writeFile, { path, content: 'caf\uFFFD' })
  await expect(write('pipe')).rejects.toThrow('regular files')
  await expect(write('.')).rejects.toThrow('is a folder')
  await expect(write('new/')).rejects.toThrow('names a folder')
  await expect(write('f')).rejects.toThrow('not UTF-8')
})

test('keeps mode and owner', async () => {
  const box = sandbox({ f: 'a' })
  if (isRoot) fs.chownSync(box.path('f'), 1234, 5678)
  fs.chmodSync(box.path('f'), 0o771)
  const { mode, uid, gid } = fs.statSync(box.path('f'))
  await box.run(editFile, edit('a', 'b'))
  expect(fs.statSync(box.path('f'))).toMatchObject({ mode, uid, gid })
})

test('writes through a link, also a dangling one, unless its target is refused', async () => {
  const box = sandbox()
  fs.symlinkSync('deep/real', box.path('f'))
  const refusal = (path: string) => (path.endsWith('real') ? 'Not this one.' : undefined)
  const args = { path: 'f', content: 'a' }
  const files = { refusal, visible: () => true }
  await expect(box.run(writeFile, args, { files })).rejects.toThrow('Not this one.')
  expect(fs.readdirSync(box.workspace)).toEqual(['f'])
  await box.run(writeFile, args)
  await box.run(editFile, edit('a', 'b'))
  expect([box.read('deep/real'), fs.readlinkSync(box.path('f'))]).toEqual(['b', 'deep/real'])
})

test('concurrent edits lose nothing, under whatever name they know the file', async () => {
  const box = sandbox({ f: 'end' })
  fs.symlinkSync('f', box.path('alias'))
  const numbers = Array.from({ length: 12 }, (_, n) => String(n))
  await Promise.all(
    numbers.map((n, i) =>
      box.run(editFile, { ...edit('end', `${n} end`), path: i % 2 ? 'f' : 'alias' }),
    ),
  )
  expect(box.read('f').split(' ').sort()).toEqual([...numbers, 'end'].sort())
})

test('a placeholder stands for its secret only in a file that holds it', async () => {
  const key = 'sk-0123456789abcdef'
  const secrets = new Secrets([key])
  const shown = secrets.redact(key)
  const box = sandbox({ f: `A=${key}` })
  await box.run(editFile, edit(`A=${shown}`, `B=${shown}`), { secrets })
  expect(box.read('f')).toBe(`B=${key}`)
  for (const path of ['f', 'other']) await box.run(writeFile, { path, content: shown }, { secrets })
  expect([box.read('f'), box.read('other')]).toEqual([key, shown])
})
