import * as fc from 'fast-check'
import { describe, expect, test } from 'vitest'
import { match } from '../../src/api/ably/match.ts'
import { abridged, headOf, ROOM, sizeOf } from '../../src/api/ably/size.ts'
import { Gate } from '../../src/api/gate.ts'
import { mentionsIn } from '../../src/channels/messages.ts'
import { toPostgres } from '../../src/engine/cluster/dialect.ts'
import { pageOf } from '../../src/runtime/paging.ts'
import { forAll, madeOf, megabyteOf } from '../properties.ts'

describe("Ably's paths", () => {
  const table = [
    { method: 'GET', path: '/runs/:id' },
    { method: 'POST', path: '/runs/:id/signals/:name' },
  ]

  test('parameters and the query arrive as they were before they were escaped', async () => {
    const text = madeOf('a', '/', '?', '%', '#', '&', '=', '+', ' ', ':', '🌍').filter(Boolean)
    await forAll(text, text, text, fc.constantFrom('', '/'), (id, name, tag, slash) => {
      const path = `/runs/${encodeURIComponent(id)}/signals/${encodeURIComponent(name)}${slash}`
      const url = `${path}?${new URLSearchParams({ tag })}`
      expect(match(table, 'POST', url)).toEqual({
        target: table[1],
        params: { id, name },
        query: { tag },
      })
      expect(match(table, 'GET', url).refused.status).toBe(405)
    })
  })

  test('any other path is found, not found, or refused for its escapes', async () => {
    const outcomeOf = (url) => {
      try {
        const { refused, target } = match(table, 'GET', url)
        return refused?.body.error.code ?? target.path
      } catch (error) {
        return error.code
      }
    }
    await forAll(madeOf('/', '/runs/', 'a', '%', '%2F', '?', '__proto__'), (url) => {
      expect(['/runs/:id', 'not_found', 'invalid_request']).toContain(outcomeOf(url))
    })
  })
})

describe("Ably's size limit", () => {
  const costly = madeOf('a', '"', '\0', 'é', '€', '🌍')

  test('a text travels in pieces that fit, of whole characters, and none is empty', async () => {
    await forAll(costly, fc.integer({ min: 16, max: 60 }), (text, room) => {
      for (let rest = text; rest !== '';) {
        const head = headOf(rest, room)
        expect(head).toMatch(/^\P{Surrogate}+$/u)
        expect(rest.startsWith(head)).toBe(true)
        expect(sizeOf(head)).toBeLessThanOrEqual(room)
        rest = rest.slice(head.length)
      }
    })
  })

  test('an event fits, and is either whole or says where the whole is', async () => {
    const long = fc.tuple(costly, fc.nat(1000)).map(([text, times]) => text.repeat(times))
    await forAll(long, long, (text, nested) => {
      const event = { seq: 1, text, data: { nested }, type: 'log' }
      const sent = abridged(event, () => '/whole')
      const marked = { seq: 1, type: 'log', truncated: { path: '/whole' } }
      expect(sent).toMatchObject(sizeOf(event) <= ROOM ? event : marked)
      expect(text.startsWith(sent.text)).toBe(true)
      expect(sizeOf(sent)).toBeLessThanOrEqual(ROOM)
    })
  })
})

test('following the cursors gives every row once, and no empty page after them', async () => {
  await forAll(fc.nat(30), fc.integer({ min: 1, max: 10 }), (length, limit) => {
    const rows = Array.from({ length }, (_, at) => ({ seq: at + 1 }))
    const pages = []
    for (let cursor = '0'; cursor !== null; cursor = pages.at(-1).nextCursor) {
      const read = rows.filter(({ seq }) => seq > Number(cursor)).slice(0, limit + 1)
      pages.push(pageOf(read, limit, ({ seq }) => seq))
    }
    expect(pages.flatMap(({ items }) => items)).toEqual(rows)
    expect(pages).toHaveLength(Math.ceil(length / limit) || 1)
  })
})

describe('the gate', () => {
  const gate = new Gate({ secret: 'key', host: '::1', allowedHosts: [], allowedOrigins: [] })

  test('only a local name, with a port or without, is a local host', async () => {
    const noise = fc.oneof(fc.constant(''), madeOf('a', '.', ':', '@', '/'))
    const local = fc.constantFrom('localhost', 'LOCALHOST', '127.0.0.1', '[::1]')
    await forAll(noise, local, noise, fc.constantFrom('', ':80'), (before, name, after, port) => {
      const refused = gate.checkSender({ host: before + name + after + port })
      expect(refused?.status).toBe(before + after === '' ? undefined : 403)
    })
  })

  test('only the secret itself is a bearer token', async () => {
    const scheme = fc.constantFrom('Bearer ', 'bearer   ', 'Basic ', '')
    await forAll(scheme, fc.constantFrom('key', 'KEY', 'key2', 'ke', ''), (start, token) => {
      const passes = /^bearer/i.test(start) && token === 'key'
      expect(gate.checkSecret({ authorization: start + token })?.status).toBe(
        passes ? undefined : 401,
      )
    })
    expect(gate.checkSecret({ authorization: `Bearer${megabyteOf(' ')}\n` }).status).toBe(401)
  })
})

test('the mentions in a message are found, in order, among any other brackets', async () => {
  const name = madeOf('a', ' ', '@', 'é').map((it) => `x${it}`)
  const noise = madeOf('a', '<@', '<', '@', '\n', '<@>', '<@a\n>')
  await forAll(fc.array(fc.tuple(noise, name)), (parts) => {
    const body = parts.map(([before, member]) => `${before}<@${member}>`).join('')
    expect(mentionsIn(body)).toEqual(parts.map(([, member]) => member))
  })
})

test("PostgreSQL's placeholders are numbered in order, and quoted text is left alone", async () => {
  const token = fc.constantFrom('?', '?', 'a =', `'?'`, `'it''s ?'`, `"?"`, `'"'`, `"'"`, 'TEXT')
  await forAll(fc.array(token), (tokens) => {
    let count = 0
    const numbered = tokens.map((it) => (it === '?' ? `$${++count}` : it))
    expect(toPostgres(`SELECT ${tokens.join(' ')}`)).toBe(`SELECT ${numbered.join(' ')}`)
  })
})
