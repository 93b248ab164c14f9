import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { existsSync, symlinkSync } from 'node:fs'
import { join } from 'node:path'
import * as fc from 'fast-check'
import { describe, expect, test } from 'vitest'
import { listFromProc, listFromPs } from '../../src/tools/bash/processes.ts'
import { linesOf } from '../../src/tools/child/lines.ts'
import { globFilter } from '../../src/tools/files/glob-filter.ts'
import { grep } from '../../src/tools/files/grep.ts'
import { keepLineEnds, toLf } from '../../src/tools/files/line-ends.ts'
import { watched } from '../../src/tools/mcp/watched.ts'
import { toMarkdown } from '../../src/tools/web/markdown.ts'
import { proxyFor } from '../../src/tools/web/proxy.ts'
import { cuts, forAll, inPieces, madeOf, megabyteOf } from '../properties.ts'
import { sandbox } from './sandbox.ts'

describe('globs', () => {
  const matches = (pattern, path) => globFilter(pattern, '/work').matches(path)
  const few = (item) => fc.array(item, { minLength: 1, maxLength: 4 })

  /** Tries every way to match, where `star` stands for any number of items. */
  function fitsSlowly(pattern, items, star, fitsOne) {
    if (pattern.length === 0) return items.length === 0
    const [first, ...rest] = pattern
    const onward = (left) => fitsSlowly(left, items.slice(1), star, fitsOne)
    if (first !== star) return items.length > 0 && fitsOne(first, items[0]) && onward(rest)
    return fitsSlowly(rest, items, star, fitsOne) || (items.length > 0 && onward(pattern))
  }

  test('a glob matches what a search through every possibility matches', async () => {
    const TOKENS = { a: 'a', b: 'b', '?': 'ab+', '[ab]': 'ab', '[!a]': 'b+', '\\+': '+' }
    const fitsName = (tokens, name) =>
      fitsSlowly(tokens, name, '*', (token, character) => TOKENS[token].includes(character))
    const name = few(fc.constantFrom('*', '*', '*', ...Object.keys(TOKENS))).filter(
      (tokens) => tokens.join('') !== '**',
    )
    const folders = fc.array(fc.oneof(name, fc.constant('**')), { maxLength: 5 })
    const paths = fc.array(few(few(fc.constantFrom('a', 'b', '+'))), { minLength: 20 })
    await forAll(folders, name, paths, (above, last, all) => {
      const glob = `./${[...above, last].map((it) => [it].flat().join('')).join('/')}`
      const filter = globFilter(glob, '/work')
      for (const path of all) {
        const wanted = fitsSlowly([...above, last], path, '**', fitsName)
        expect(filter.matches(path.map((it) => it.join('')).join('/'))).toBe(wanted)
      }
    })
  })

  test('braces are either glob, and `!` is the opposite', async () => {
    const glob = fc.constantFrom('*.ts', 'a/*', 'a/**', '**/b', 'b', '?/b.ts')
    const path = few(fc.constantFrom('a', 'b', 'b.ts')).map((names) => names.join('/'))
    await forAll(glob, glob, path, (one, other, file) => {
      const either = matches(one, file) || matches(other, file)
      expect(matches(`{${one},${other}}`, file)).toBe(either)
      expect(matches(`!{${one},${other}}`, file)).toBe(!either)
    })
  })

  test('any text is a glob, or is refused in our words', async () => {
    const outcomeOf = (glob) => {
      try {
        return String(matches(glob, 'a/b'))
      } catch (error) {
        return error.message
      }
    }
    await forAll(madeOf(...'a/*?[]{},\\!^-.(é'.split('')), (glob) => {
      expect(outcomeOf(glob)).toMatch(/^true$|^false$|not a valid glob|leaves the|too many/)
    })
    expect(outcomeOf(megabyteOf('['))).toContain('too long')
  })

  test('many `**` cost no more than one each', () => {
    const glob = `${'**/*/'.repeat(30)}x`
    expect(['x', 'y'].map((name) => matches(glob, 'a/'.repeat(60) + name))).toEqual([true, false])
  })
})

describe('line ends', () => {
  const mixed = madeOf('a', 'b', '\n', '\r\n')
  const usual = fc.constantFrom('\n', '\r\n')

  test('a text that is written again gets its own line ends back', async () => {
    await forAll(mixed, usual, (text, lineEnd) => {
      expect(keepLineEnds(toLf(text), text, lineEnd)).toBe(text)
    })
  })

  test("any other text takes a file's one kind of line end, and changes in nothing else", async () => {
    await forAll(mixed, mixed, usual, (text, old, lineEnd) => {
      const inStyle = (it) => toLf(it).replaceAll('\n', lineEnd)
      expect(keepLineEnds(text, inStyle(old), lineEnd)).toBe(inStyle(text))
      expect(toLf(keepLineEnds(text, old, lineEnd))).toBe(toLf(text))
    })
  })
})

test("a child's lines are the same wherever its output is split", async () => {
  await forAll(madeOf('a', '\n', '\r', 'é', '🌍'), cuts, (text, places) => {
    const take = linesOf()
    const lines = inPieces(Buffer.from(text), places).flatMap((piece) => take(piece))
    expect(lines).toEqual(text.split('\n').slice(0, -1))
  })
})

test("an MCP stream's end is reported unless it has event ids, wherever it is split", () => {
  const line = fc.constantFrom('id: 1', 'data: {"id": 2}', 'data: valid: id:', ': id:', '')
  return forAll(fc.array(line, { maxLength: 5 }), cuts, async (lines, places) => {
    const text = lines.join('\n')
    let reported = false
    const body = ReadableStream.from(inPieces(Buffer.from(text), places))
    let read = ''
    for await (const bytes of watched(body, () => (reported = true))) read += bytes
    // The first turn ends the pipe, and the second brings the report.
    await new Promise(setImmediate)
    await new Promise(setImmediate)
    expect({ read, reported }).toEqual({ read: text, reported: !lines.includes('id: 1') })
  })
})

test('NO_PROXY exempts a host and all below it, and none that merely ends alike', async () => {
  const host = fc.array(fc.constantFrom('a', 'ba', 'b'), { minLength: 1, maxLength: 3 })
  const entry = fc.tuple(fc.constantFrom('', '.', '*.'), host, fc.constantFrom('', ':80', ':81'))
  await forAll(
    fc.array(entry),
    fc.constantFrom(',', ' , ', ' '),
    host,
    (entries, comma, labels) => {
      const NO_PROXY = entries.map(([dot, name, port]) => dot + name.join('.') + port).join(comma)
      const exempt = entries.some(
        ([, name, port]) => port !== ':81' && labels.slice(-name.length).join() === name.join(),
      )
      const env = { HTTP_PROXY: 'proxy:1', NO_PROXY: NO_PROXY.toUpperCase() }
      const proxy = proxyFor(new URL(`http://${labels.join('.')}`), env)
      expect(proxy).toBe(exempt ? undefined : 'http://proxy:1')
    },
  )
})

test("ripgrep's output is read back as each match's file, number and text", async () => {
  const name = madeOf('a', ':', '-', '1', ' ', 'é').map((it) => `x${it}x`)
  const lines = fc.array(madeOf('hit', '1:', '2-', '--', ' ', 'é'), { maxLength: 5 })
  const file = fc.tuple(name, lines, fc.constantFrom('\n', '\r\n'))
  const files = (await fc.sample(file, { seed: 1, numRuns: 100 })).map(
    ([path, all, lineEnd], at) => {
      return { path: `${1000 + at}${path}`, all, text: all.map((line) => line + lineEnd).join('') }
    },
  )
  const box = sandbox(Object.fromEntries(files.map(({ path, text }) => [path, text])))
  const wanted = files.flatMap(({ path, all }) =>
    all.flatMap((line, at) => (line.includes('hit') ? `${path}:${at + 1}:${line}` : [])),
  )
  expect(await box.text(grep, { pattern: 'hit' })).toBe(wanted.join('\n'))
})

test("a page's code comes through as it is, in a fence that it cannot close", async () => {
  await forAll(madeOf('a', '`', '```', '\n', '  ', '*', '<b>', '&'), (middle) => {
    const code = `x${middle}x`
    const html = `<pre>${code.replaceAll('&', '&amp;').replaceAll('<', '&lt;')}</pre>`
    const [, fence, inner] = /^(`{3,})\n(.*)\n\1$/s.exec(toMarkdown({ html, url: 'http://a/' }))
    expect(inner).toBe(code)
    expect(code).not.toContain(fence)
  })
})

test.runIf(existsSync('/proc/self/stat') && existsSync('/bin/ps'))(
  "a process's name cannot pass for its state or its kin",
  async () => {
    const { workspace } = sandbox()
    const names = await fc.sample(madeOf(') Z', ') S 1 1', '(', ')', ' ', '\n', 'é'), {
      seed: 1,
      numRuns: 25,
    })
    for (const [at, name] of names.entries()) {
      // The kernel names a process after its file.
      const program = join(workspace, `${at}${name}`)
      symlinkSync('/bin/sh', program)
      const child = spawn(program, ['-c', 'echo; read line'], { argv0: 'sh', detached: true })
      await once(child.stdout, 'data')
      const { pid } = child
      const kin = { pid, parent: process.pid, group: pid }
      expect(listFromProc(pid)).toEqual([
        { ...kin, session: pid, start: expect.stringMatching(/^[1-9]\d*$/) },
      ])
      expect(listFromPs(pid)).toEqual([{ ...kin, start: expect.stringMatching(/ \d{4}$/) }])
      child.stdin.end()
      await once(child, 'exit')
    }
  },
)
