import { gzipSync } from 'node:zlib'
import * as fc from 'fast-check'
import { Header, Pax } from 'tar'
import { describe, expect, test } from 'vitest'
import { pack, unpack } from '../../src/hub/archive.ts'
import { highestFirst, labelOf, nextPatch, parseReference } from '../../src/hub/package.ts'
import { forAll, madeOf } from '../properties.ts'

/** What was read, or nothing if it was refused in the hub's own words. */
function unlessRefused(read) {
  try {
    return read()
  } catch (error) {
    if (!/^invalid_(request|package)$/.test(error.code)) throw error
    return undefined
  }
}

describe('references', () => {
  const numbers = fc.tuple(fc.nat(12), fc.nat(12), fc.nat(999_999_998))

  test('a label is read back', async () => {
    const kind = fc.constantFrom('agents', 'skills', 'tools')
    const name = madeOf('a', 'B', '1', '.', '-', '_').map((it) => `x${it}`)
    await forAll(fc.record({ kind, name }), fc.option(numbers), (named, parts) => {
      const version = parts?.join('.')
      expect(parseReference(labelOf(named, version))).toEqual({ ...named, version })
    })
  })

  test('any other text is refused, or names one visible folder', async () => {
    const kind = fc.constantFrom('agents/', 'constructor/', '')
    const rest = fc.array(fc.constantFrom('a', '.', '/', '\\', '@', '@1.0.0', '\n'), {
      maxLength: 4,
    })
    await forAll(kind, rest, (start, pieces) => {
      const read = unlessRefused(() => parseReference(start + pieces.join('')))
      expect(read ? labelOf(read, read.version) : 'agents/a').toMatch(/^agents\/a[a.]*(@1.0.0)?$/)
    })
  })

  test('versions are ordered by their numbers, and the next patch is the next number', async () => {
    await forAll(numbers, numbers, (a, b) => {
      const order = highestFirst({ version: a.join('.') }, { version: b.join('.') })
      expect(Math.sign(order)).toBe(Math.sign(b[0] - a[0] || b[1] - a[1] || b[2] - a[2]))
      expect(nextPatch(a.join('.'))).toBe(a.with(2, a[2] + 1).join('.'))
    })
  })
})

describe('archives', () => {
  function tarOf(files: { path: string; content?: Buffer; executable?: boolean }[]): Buffer {
    const blocks = files.flatMap(({ path, content = Buffer.alloc(0), executable }) => {
      const mode = executable ? 0o755 : 0o644
      const header = new Header({ path: 'a', type: 'File', size: content.length, mode })
      header.encode()
      return [
        new Pax({ path }).encode(),
        header.block,
        content,
        Buffer.alloc(-content.length & 511),
      ]
    })
    return Buffer.concat([...blocks, Buffer.alloc(1024)])
  }
  const bytes = fc.uint8Array({ maxLength: 600, size: 'max' }).map((it) => Buffer.from(it))

  test('files come out as they went in', async () => {
    const path = madeOf('a', ' ', 'é', '/b', '.c').map((it) => `x${it}.md`)
    const file = fc.record({ path, content: bytes, executable: fc.boolean() })
    await forAll(
      fc.uniqueArray(file, { selector: (it) => it.path, minLength: 1, maxLength: 3 }),
      (all) => {
        expect(unpack(gzipSync(tarOf(all)))).toEqual(all)
      },
    )
  })

  test('packing changes no name', async () => {
    const name = madeOf('a', 'c:', ' ', '@', '日', 'e\u0301', '😀').filter(Boolean)
    const path = fc.array(name, { minLength: 1, maxLength: 4 }).map((names) => names.join('/'))
    await forAll(fc.record({ path, content: bytes, executable: fc.boolean() }), (file) => {
      expect(unpack(pack([file]))).toEqual([file])
    })
  })

  test('whatever a file is called, it is refused or can be written inside the folder', async () => {
    const piece = fc.constantFrom(
      'a',
      '/',
      '.',
      '..',
      '\\',
      'c:',
      '\t',
      'é'.repeat(130),
      'd/'.repeat(600),
    )
    await forAll(fc.array(piece, { minLength: 1, maxLength: 5 }), (pieces) => {
      const archive = gzipSync(tarOf([{ path: pieces.join('') }]))
      for (const { path } of unlessRefused(() => unpack(archive)) ?? []) {
        expect(Buffer.byteLength(path)).toBeLessThan(1024)
        for (const name of path.split('/')) {
          expect(name).toMatch(/^(?!\.\.?$)[^\\\t]+$/)
          expect(Buffer.byteLength(name)).toBeLessThan(256)
        }
      }
    })
  })

  test('an archive that is cut off within a file is refused', async () => {
    const tar = tarOf([{ path: 'a', content: Buffer.alloc(2000, 'a') }])
    await forAll(fc.integer({ min: 3 * 512, max: 3 * 512 + 1999 }), (length) => {
      expect(() => unpack(gzipSync(tar.subarray(0, length)))).toThrow('The package is refused')
    })
  })

  test('any other bytes are refused', async () => {
    await forAll(bytes, fc.boolean(), (noise, zipped) => {
      expect(() => unpack(zipped ? gzipSync(noise) : noise)).toThrow('The package is refused')
    })
  })
})
