import { execFileSync } from 'node:child_process'
import { appendFileSync, truncateSync } from 'node:fs'
import { homedir } from 'node:os'
import * as fc from 'fast-check'
import { expect, test } from 'vitest'
import { readFile } from '../../src/tools/files/read-file.ts'
import { sandbox } from './sandbox.ts'

const MB = 1024 * 1024

test('declares the absolute path that it opens', () => {
  expect(readFile.access?.({ path: 'a/../b' }, '/w')).toEqual({ kind: 'read', path: '/w/b' })
  expect(readFile.access?.({ path: '~/b' }, '/w')).toEqual({ kind: 'read', path: `${homedir()}/b` })
  expect(readFile.access?.({ path: '~b' }, '/w')).toEqual({ kind: 'read', path: '/w/~b' })
})

test('following the advice on how to read on gives the whole file', async () => {
  const box = sandbox()
  const line = fc.oneof(fc.constantFrom('', 'é😀', 'a\r'), fc.constant('x'.repeat(MB / 2 - 1)))
  const file = fc.array(line, { minLength: 2, maxLength: 8 }).map((lines) => lines.join('\n'))
  await fc.assert(
    fc.property(file, fc.integer({ min: 1, max: 4 }), async (content, limit) => {
      box.write('f', content)
      let whole = ''
      for (let offset = 1; offset > 0;) {
        const page = await box.text(readFile, { path: 'f', offset, limit })
        const advice = /\[Lines .* offset (\d+)\.\]$/.exec(page)
        whole += page.slice(0, advice?.index)
        offset = Number(advice?.[1])
      }
      return whole === content
    }),
    { seed: 1, numRuns: 30 },
  )
})

test('says so when there is nothing to read', async () => {
  const box = sandbox({ empty: '', two: '\uFEFFa\nb\n', open: 'a\nb' })
  expect(await box.text(readFile, { path: 'empty' })).toBe('[The file is empty.]')
  expect(await box.text(readFile, { path: 'two', offset: 0 })).toBe('a\nb\n')
  for (const path of ['two', 'open']) {
    await expect(box.text(readFile, { path, offset: 3 })).rejects.toThrow('ends at line 2')
  }
})

test('reads the start of a file too large to hold, and bounds a huge line', async () => {
  const box = sandbox({ log: `first\n${'word '.repeat(MB)}` })
  truncateSync(box.path('log'), 8192 * MB)
  expect(await box.text(readFile, { path: 'log', limit: 1 })).toMatch(/^first\n\[Lines 1-1\./)
  const huge = await box.text(readFile, { path: 'log', offset: 2 })
  expect(huge.length).toBeLessThan(MB + 200)
  expect(huge.slice(-200)).toContain('Line 2 is longer than 1 MB')
})

test('a cut never leaves half of a key', async () => {
  const box = sandbox({ f: `${' '.repeat(MB - 10)}sk-0123456789abcdef` })
  expect((await box.text(readFile, { path: 'f' })).trim()).not.toContain('sk-')
})

test('knows an image by its content, up to 5 MB', async () => {
  const png = Buffer.from('89504e470d0a1a0a0000000d', 'hex')
  const box = sandbox({ 'shot.jpg': png })
  expect((await box.run(readFile, { path: 'shot.jpg' })).images).toEqual([
    { contentType: 'image/png', data: png.toString('base64') },
  ])
  appendFileSync(box.path('shot.jpg'), Buffer.alloc(5 * MB))
  await expect(box.run(readFile, { path: 'shot.jpg' })).rejects.toThrow('over 5 MB')
})

test('refuses what is not text, without hanging', async () => {
  const box = sandbox({ binary: Buffer.from([1, 0, 2]), db: 'data' })
  execFileSync('mkfifo', [box.path('pipe')])
  await expect(box.run(readFile, { path: 'binary' })).rejects.toThrow('is binary')
  await expect(box.run(readFile, { path: 'pipe' })).rejects.toThrow('regular files')
  await expect(box.run(readFile, { path: '.' })).rejects.toThrow('list_dir')
  await expect(box.run(readFile, { path: 'missing' })).rejects.toThrow('does not exist')
  const files = { refusal: () => 'Not this one.', visible: () => true }
  await expect(box.run(readFile, { path: 'db' }, { files })).rejects.toThrow('Not this one.')
})
