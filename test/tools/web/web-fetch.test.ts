import { Readable } from 'node:stream'
import { expect, test } from 'vitest'
import { toMarkdown } from '../../../src/tools/web/markdown.ts'
import { webFetch } from '../../../src/tools/web/web-fetch.ts'
import { sandbox } from '../sandbox.ts'
import { PNG, redirecting, serving, site } from './site.ts'

function fetch(url: string, follows = true) {
  return sandbox().run(webFetch, { url }, { hosts: { named: () => true, follows: () => follows } })
}

async function fetched(type: string, body: string | Buffer) {
  return fetch((await serving(type, body)).url)
}

const markdown = (html: string) => toMarkdown({ html, url: 'https://site.test/docs/page' })

test('a page becomes Markdown with absolute links, code and tables', () => {
  const page = `<!DOCTYPE html><title>The &amp; title</title><style>p{}</style><script>run()</script>
    <h2>snake_case</h2><p><a href="../b?x=1">next</a> <img alt="cat" src="cat.png"><img
    src="data:image/png;base64,AAAA"><pre><code class="language-js">a\n  b</code></pre>
    <table><thead><tr><th>k</th><th>v</th></tr></thead><tr><td></td><td>a|b</td></tr></table>`
  expect(markdown(page).split('\n\n')).toEqual([
    '# The & title',
    '## snake_case',
    '[next](https://site.test/b?x=1) ![cat](https://site.test/docs/cat.png)',
    '```js\na\n  b\n```',
    '| k | v |\n| --- | --- |\n|  | a\\|b |',
  ])
  expect(markdown('<base href="/v2/"><a href="x">x</a>')).toBe('[x](https://site.test/v2/x)')
  expect(markdown('')).toContain('no text')
})

test('an article is freed of what surrounds it', () => {
  const prose = `<p>${'A sentence, with some substance to it. '.repeat(20)}</p>`.repeat(3)
  const text = markdown(`<nav class="menu"><a href="/">Home</a></nav><article>${prose}</article>`)
  expect(text).toContain('some substance')
  expect(text).not.toContain('Home')
})

test('a page that is nested too deep, or has too many elements, is still read', async () => {
  const deep = await fetched('text/html', `${'<div>'.repeat(10_000)}the bottom`)
  expect(deep.text).toBe('the bottom')
  const wide = await fetched('text/html', `the top${'<i></i>'.repeat(31_000)}<p>the end</p>`)
  expect(wide.text).toBe('the top\n\n[The page is too long: the rest is left out.]')
})

test.for([
  ['text/html; charset="Shift_JIS"', '\x93\xfa\x96\x7b', '日本'],
  ['text/html', '<meta charset=koi8-r>\xcd\xc9\xd2', 'мир'],
  ['text/html', '<meta http-equiv=content-type content="text/html;charset=gbk">\xd6\xd0', '中'],
  ['text/html;charset=iso-8859-1', '<meta charset=utf-8>\x93\x80\xe9\x94', '“€é”'],
  ['text/plain;charset=iso-2022-jp', '\x1b$BF|K\\\x1b(B', '日本'],
  ['text/plain;charset=iso-8859-16', '\xaa\xa4', 'Ș€'],
  ['text/plain;charset=iso-2022-kr', 'plain', 'plain'],
  ['text/html', '<meta charset=hz-gb-2312>plain', 'plain'],
  ['text/html;charset=nonsense', '\xc3\xa9', 'é'],
  ['text/plain', '\xff\xfeh\0i\0', 'hi'],
  ['text/plain', '<meta charset=gbk>\xc3\xa9', '<meta charset=gbk>é'],
  ['application/json', '{ "a":  "<b>" }', '{ "a":  "<b>" }'],
  ['', '<html><b>bold</b>', '**bold**'],
] as const)('%s %j is read', async ([type, bytes, text]) => {
  expect(await fetched(type, Buffer.from(bytes, 'latin1'))).toEqual({ text })
})

test('an image is shown, and any other binary is refused', async () => {
  const { images } = await fetched('application/octet-stream', PNG)
  expect(images).toEqual([{ contentType: 'image/png', data: PNG.toString('base64') }])
  for (const type of ['application/pdf', 'application/zip', 'image/png']) {
    expect(await fetched(type, 'PK\0\0')).toMatchObject({
      failed: true,
      text: expect.stringContaining(`binary file (${type})`),
    })
  }
})

test('an endless body is cut', async () => {
  const { url } = await site((_, response) => {
    new Readable({
      read() {
        this.push('more '.repeat(10_000))
      },
    }).pipe(response)
  })
  expect((await fetch(url)).text.slice(-100)).toContain('[Cut after 5242880 bytes')
})

test('a redirect to another host is followed only if the rules allow it', async () => {
  const end = await serving('text/plain', 'here')
  const target = `http://localhost:${end.port}/x`
  const away = await redirecting(target)
  expect((await fetch(away.url, false)).text).toContain(`call web_fetch with ${target}`)
  expect(end.seen).toEqual([])
  expect((await fetch(away.url)).text).toBe(`[Redirected to ${target}]\nhere`)
  expect((await fetch((await redirecting(end.url)).url, false)).text).toContain('here')
})
