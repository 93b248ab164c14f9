import { execFileSync } from 'node:child_process'
import { symlinkSync } from 'node:fs'
import { describe, expect, test } from 'vitest'
import { glob } from '../../src/tools/files/glob.ts'
import { grep } from '../../src/tools/files/grep.ts'
import { listDir } from '../../src/tools/files/list-dir.ts'
import { sandbox } from './sandbox.ts'

const NO_FILES = expect.stringMatching(/^No files match/) as string

const project = {
  '.gitignore': 'dist/\n*.gen.ts\n/src/local.ts\n',
  '.config/a.ts': 'needle\n',
  'a.ts': 'needle\n',
  'dist/b.ts': 'needle\n',
  'src/[id].tsx': 'needle\n',
  'src/b.gen.ts': 'needle\n',
  'src/b.ts': 'needle\n',
  'src/deep/c.ts': 'needle\n',
  'src/local.ts': 'needle\n',
  'src2/é.md': 'needle\n',
}

describe.each([
  ['outside a repository', {}],
  ['in a repository', { '.git/x.ts': 'needle\n', '../.gitignore': '*\n' }],
])('%s', (_, git) => {
  test.each([
    ['*.ts', '.config/a.ts a.ts src/b.ts src/deep/c.ts'],
    ['./*.ts', 'a.ts'],
    ['src/*.ts', 'src/b.ts'],
    ['src/**/*.{ts,tsx}', 'src/[id].tsx src/b.ts src/deep/c.ts'],
    ['{src2,src/deep}/**', 'src/deep/c.ts src2/é.md'],
    ['src/\\[id].*', 'src/[id].tsx'],
    ['[!a-b].t?', 'src/deep/c.ts'],
    ['?.md', 'src2/é.md'],
    ['*i*d*x', 'src/[id].tsx'],
    ['src/deep/', 'src/deep/c.ts'],
  ])('%s finds the same files in glob and grep', async (pattern, names) => {
    const box = sandbox({ ...project, ...git })
    const expected = names.replaceAll(' ', '\n')
    expect(await box.text(glob, { pattern })).toBe(expected)
    expect(await box.text(grep, { pattern: 'needle', glob: pattern, mode: 'files' })).toBe(expected)
  })

  test('.gitignore holds in a subfolder, and an ignored folder can be named', async () => {
    const box = sandbox({ ...project, ...git })
    expect(await box.text(glob, { pattern: '*.ts', path: 'src' })).toBe('src/b.ts\nsrc/deep/c.ts')
    expect(await box.text(glob, { pattern: 'dist/*' })).toEqual(NO_FILES)
    expect(await box.text(glob, { pattern: '*.ts', path: 'dist' })).toBe('dist/b.ts')
  })
})

test('odd globs work or say what is wrong', async () => {
  const box = sandbox({ ['a'.repeat(200)]: '', 'b.md': '', 'c\nd.md': '' })
  expect(await box.text(glob, { pattern: `${'*a'.repeat(30)}*[b]` })).toEqual(NO_FILES)
  expect(await box.text(glob, { pattern: '!a*' })).toBe('b.md')
  expect(await box.text(glob, { pattern: box.path('*.md') })).toBe('b.md')
  await expect(box.run(glob, { pattern: '../*' })).rejects.toThrow('Put the folder in path')
  await expect(box.run(glob, { pattern: '[z-a]' })).rejects.toThrow('not a valid glob')
  await expect(box.run(glob, { pattern: '{a,b}'.repeat(40) })).rejects.toThrow('too many')
})

test('grep shows lines, context and counts', async () => {
  const box = sandbox({ a: 'one\r\nHit\r\nthree\r\nfour\r\nfive\r\nhit\r\n', b: 'hit\n' })
  expect(await box.text(grep, { pattern: 'hit$' })).toBe('a:6:hit\nb:1:hit')
  expect(await box.text(grep, { pattern: 'hit', ignoreCase: true, mode: 'count' })).toBe('a:2\nb:1')
  expect(await box.text(grep, { pattern: '(?i)hit', path: 'a', context: 1 })).toBe(
    'a-1-one\na:2:Hit\na-3-three\n--\na-5-five\na:6:hit',
  )
  expect(await box.text(grep, { pattern: 'f(?=ive)' })).toBe('a:5:five')
  expect(await box.text(grep, { pattern: 'absent' })).toBe('No matches.')
  await expect(box.run(grep, { pattern: '(' })).rejects.toThrow('Fix the pattern')
})

test('neither arguments nor a user configuration become flags', async () => {
  const box = sandbox({ '--files': '--version\n', config: '--invert-match\n' })
  const env = { RIPGREP_CONFIG_PATH: box.path('config') }
  const found = await box.text(grep, { pattern: '--version', path: '--files' }, { env })
  expect(found).toBe('--files:1:--version')
})

test('grep cuts long lines, and passes over binary files and pipes', async () => {
  const box = sandbox({ long: `hit ${'word '.repeat(9000)}`, binary: 'hit\0', 'x\nlong': 'hit' })
  execFileSync('mkfifo', [box.path('pipe')])
  expect(await box.text(grep, { pattern: 'hit' })).toMatch(/^long:1:hit .{900,1000}\[line cut\]$/)
  await expect(box.run(grep, { pattern: 'hit', path: 'binary' })).rejects.toThrow('is binary')
  await expect(box.run(grep, { pattern: 'hit', path: 'pipe' })).rejects.toThrow('regular files')
})

test('what is not visible leaves no trace, also behind a linked folder', async () => {
  const box = sandbox({ open: 'hit\n', 'vault/key': 'hit\n'.repeat(600), linked: 'hit\n' })
  symlinkSync('vault', box.path('door'))
  const files = {
    visible: (path: string) => !path.includes('vault'),
    refusal: (path: string) => (path.endsWith('linked') ? 'Not this one.' : undefined),
  }
  expect(await box.text(grep, { pattern: 'hit' }, { files })).toBe('open:1:hit')
  expect(await box.text(grep, { pattern: 'hit', mode: 'count' }, { files })).toBe('open:1')
  expect(await box.text(grep, { pattern: 'hit', path: 'door' }, { files })).toBe('No matches.')
  expect(await box.text(glob, { pattern: 'key' }, { files })).toEqual(NO_FILES)
  expect(await box.text(listDir, {}, { files })).toBe('door@\nlinked\nopen')
  await expect(box.run(grep, { pattern: 'hit', path: 'linked' }, { files })).rejects.toThrow('Not')
})

test('each stops at its limit and says so', async () => {
  const names = Array.from({ length: 1001 }, (_, n) => String(1000 + n))
  const box = sandbox(Object.fromEntries(names.map((name) => [name, 'hit\n'])))
  const stopped = expect.stringMatching(/^\[Stopped at/) as string
  const lines = async (text: Promise<string>) => (await text).split('\n')
  expect(await lines(box.text(glob, { pattern: '*' }))).toEqual([...names.slice(0, 500), stopped])
  expect(await lines(box.text(listDir, {}))).toEqual([...names.slice(0, 1000), stopped])
  expect((await lines(box.text(grep, { pattern: 'hit' }))).slice(500)).toEqual([stopped])
})

test('a search stops on the signal', async () => {
  const box = sandbox({ a: 'hit' })
  const controller = new AbortController()
  const files = { refusal: () => undefined, visible: () => (controller.abort(), true) }
  const search = box.run(grep, { pattern: 'hit' }, { signal: controller.signal, files })
  await expect(search).rejects.toThrow('aborted')
})

test('list_dir marks folders, and says what else it was given', async () => {
  const box = sandbox({ 'b/c': '', '.a': '' })
  expect(await box.text(listDir, {})).toBe('.a\nb/')
  await expect(box.run(listDir, { path: '.a' })).rejects.toThrow('read_file')
  await expect(box.run(listDir, { path: 'z' })).rejects.toThrow('does not exist')
})
