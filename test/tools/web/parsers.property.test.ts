import * as fc from 'fast-check'
import { expect, test } from 'vitest'
import { toMarkdown } from '../../../src/tools/web/markdown.ts'
import { webFetch } from '../../../src/tools/web/web-fetch.ts'
import { forAll, madeOf } from '../../properties.ts'
import { sandbox } from '../sandbox.ts'
import { site } from './site.ts'

const markdown = (html: string) => toMarkdown({ html, url: 'http://a/' })

async function fetcher() {
  let answer: { type: string; body: Buffer }
  const { url } = await site((_, response) =>
    response.writeHead(200, { 'content-type': answer.type }).end(answer.body),
  )
  const { run } = sandbox()
  return async (type: string, body: Buffer) => {
    answer = { type, body }
    return (await run(webFetch, { url }, { hosts: { named: () => true, follows: () => true } }))
      .text
  }
}

test('a charset is found however its header is spelled', async () => {
  const fetch = await fetcher()
  const charsets = fc.constantFrom(['UTF-8', 'utf8'], ['utf-16le', 'utf16le'], ['Latin1', 'latin1'])
  const before = fc.constantFrom(';', '; ', ' ;\t', '; format=flowed; ', '; x="charset=koi8-r"; ')
  const spelling = fc.tuple(
    before,
    fc.constantFrom('charset', 'CharSet'),
    fc.constantFrom('', '"', "'"),
  )
  const after = fc.constantFrom('', ';', ' ; q=1')
  await forAll(
    madeOf(...'aé ü<ß\n'.split('')),
    charsets,
    spelling,
    after,
    async (middle, [label, encoding], [start, key, quote], end) => {
      const text = `x${middle}é`
      const type = `text/plain${start}${key}=${quote}${label}${quote}${end}`
      expect(await fetch(type, Buffer.from(text, encoding))).toBe(text)
    },
  )
})

test('no label keeps plain ASCII from being read', async () => {
  const fetch = await fetcher()
  const label = madeOf(
    'iso-',
    '2022-',
    'kr',
    '8859-',
    '1',
    '6',
    'x-user-defined',
    'hz-gb-2312',
    '"',
    ';',
    ' ',
  )
  const known = fc.constantFrom(
    'x-user-defined',
    'iso-2022-cn',
    'replacement',
    'x-mac-cyrillic',
    'iso-8859-16',
  )
  await forAll(fc.oneof(label, known), async (charset) => {
    expect(await fetch(`text/plain; charset=${charset}`, Buffer.from('Plain.'))).toBe('Plain.')
  })
})

test('the words of a page come through in order, however its tags are nested, and no script does', async () => {
  const names = 'html head body div p b a ul li h2 pre code table thead tr td th blockquote'.split(
    ' ',
  )
  const tags = names.flatMap((name) => [
    `<${name}>`,
    `</${name}>`,
    `<${name.toUpperCase()} id="x">`,
  ])
  const unseen = [
    '<script>unseen</script>',
    '<style>unseen</style>',
    '<!-- unseen -->',
    '<i hidden>unseen</i>',
  ]
  const pieces = fc.array(fc.oneof(fc.constant('@'), fc.constantFrom(...tags, ...unseen)), {
    maxLength: 40,
    size: 'max',
  })
  await forAll(pieces, (all) => {
    const words: string[] = []
    const html = all
      .join('')
      .replaceAll('@', () => ` ${words[words.push(`w${words.length}`) - 1]} `)
    const text = markdown(html)
    const found = text.match(/w\d+/g) ?? []
    // HTML's own rules put what strays in a table before that table.
    const arranged = (list: string[]) => (/<table/i.test(html) ? list.toSorted() : list)
    expect(arranged(found)).toEqual(arranged(words))
    expect(text).not.toContain('unseen')
  })
})

test("a table's cells keep their columns, whatever they hold", async () => {
  const cell = madeOf('a', '|', ' ', '\n', '<br>', '<p>b</p>', '<b>c</b>')
  await forAll(fc.array(fc.tuple(cell, cell), { minLength: 1, maxLength: 4 }), (rows) => {
    const html = rows.map(([a, b]) => `<tr><td>x${a}</td><td>${b}</td></tr>`).join('')
    const lines = markdown(`<table>${html}</table>`).split('\n')
    expect(lines.map((line) => line.match(/(?<!\\)\|/g)?.length)).toEqual(
      Array(rows.length + 1).fill(3),
    )
  })
})
