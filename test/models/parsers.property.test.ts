import * as fc from 'fast-check'
import { describe, expect, test } from 'vitest'
import { faultOf, retryAfterMs } from '../../src/models/fault.ts'
import { wellFormedJson } from '../../src/models/json.ts'
import { originOf, replyCalls, replyReasoning, replyText } from '../../src/models/message.ts'
import { ReplyStream } from '../../src/models/stream.ts'
import { cuts, forAll, inPieces, madeOf, megabyteOf } from '../properties.ts'

function read(pieces: Buffer[]) {
  const stream = new ReplyStream('o')
  for (const piece of pieces) stream.write(piece)
  return stream.completion()
}

describe('streams', () => {
  const pieces = fc.array(madeOf('a', ' ', '\n', '{', '}', '"', 'data:', '[DONE]', 'ü', '🌍'))
  const STOP = { choices: [{ delta: {}, finish_reason: 'stop' }] }

  test('a reply is its deltas in a row, however they are framed and the bytes are split', async () => {
    const framing = fc.record({
      indent: fc.constantFrom(0, 1),
      field: fc.constantFrom('data: ', 'data:'),
      gap: fc.constantFrom('\n\n', '\n\n: ping\n\nevent: chunk\nid: 1\n'),
      lineEnd: fc.constantFrom('\n', '\r\n'),
    })
    const calls = fc.array(pieces, { maxLength: 3 })
    await forAll(pieces, pieces, calls, framing, cuts, (thought, said, called, frame, places) => {
      const call = (index, fields) => ({ tool_calls: [{ index, function: fields }] })
      const interleaved = called
        .flatMap((args, index) => args.map((text, turn) => ({ index, text, turn })))
        .sort((a, b) => a.turn - b.turn)
      const deltas = [
        ...thought.map((reasoning_content) => ({ reasoning_content })),
        ...said.map((content) => ({ content })),
        ...called.map((_, index) => call(index, { name: `tool${index}` })),
        ...interleaved.map(({ index, text }) => call(index, { arguments: text })),
      ]
      const wire = [...deltas.map((delta) => ({ choices: [{ delta }] })), STOP]
        .map((chunk) => JSON.stringify(chunk, null, frame.indent).replace(/^/gm, frame.field))
        .join(frame.gap)
        .replaceAll('\n', frame.lineEnd)

      const { reply } = read(inPieces(Buffer.from(wire), places))
      expect(replyReasoning(reply)).toBe(thought.join(''))
      expect(replyText(reply)).toBe(said.join(''))
      expect(replyCalls(reply)).toEqual(
        called.map((args, index) => ({ name: `tool${index}`, arguments: args.join('') })),
      )
    })
  })

  test('any text comes to the same reply or fault, wherever it is split', async () => {
    const noise = madeOf('data:', 'error:', '\n', '\r', '{', '[', 'null', '[DONE]', 'é', ':')
    await forAll(noise, noise, cuts, (before, after, places) => {
      const bytes = Buffer.from(`${before}\ndata: ${JSON.stringify(STOP)}\n${after}`)
      expect(read(inPieces(bytes, places))).toEqual(read([bytes]))
    })
  })

  test('an event may have a megabyte of lines', () => {
    const wire = `data: {"a":[1\n${megabyteOf('data: ,1\n')}data: ],${JSON.stringify(STOP).slice(1)}`
    expect(read([Buffer.from(wire)])).toMatchObject({ kind: 'reply' })
  })
})

test('leading blocks of thought are reasoning, and all after them is the answer', async () => {
  const thoughts = fc.array(madeOf('a', '<', '<think>', 'b c').map((it) => `x${it}`))
  const tag = fc.constantFrom('think', 'thinking', 'thought')
  await forAll(tag, thoughts, madeOf('a', '\n', '<think>', '</think>'), (name, all, rest) => {
    const content = `${all.map((it) => `<${name}>\n${it}</${name}>\n`).join('')}So${rest}`
    const reply = { origin: 'o', message: { content } }
    expect([replyReasoning(reply), replyText(reply)]).toEqual([all.join('\n\n'), `So${rest}`])
  })
})

test('JSON for a provider changes lone surrogates as UTF-8 would, and nothing else', async () => {
  await forAll(madeOf('\\', 'u', 'ud83c', '\ud83c', '\udf0d', '"'), (text) => {
    expect(JSON.parse(wellFormedJson(text))).toBe(Buffer.from(text).toString())
  })
})

describe('faults', () => {
  test('the window that an overflow states is read, in any case and with separators', async () => {
    const wording = fc.constantFrom(
      (limit, sent) => `This model's maximum context length is ${limit} tokens. You sent ${sent}.`,
      (limit, sent) => `prompt is too long: ${sent} tokens > ${limit} maximum`,
      (limit, sent) => `The input token count (${sent}) exceeds the tokens allowed (${limit}).`,
      (limit, sent) => `Input of ${sent} tokens exceeds the ${limit} token context window`,
    )
    const window = fc.integer({ min: 256, max: 10_000_000 })
    await forAll(wording, window, fc.nat(99_999), fc.boolean(), (say, limit, excess, ornate) => {
      const figure = (count) => (ornate ? count.toLocaleString('en') : count)
      const words = say(figure(limit), figure(limit + excess + 1))
      const error = { message: ornate ? words.toUpperCase() : words }
      expect(faultOf(400, { error })).toMatchObject({ fault: 'overflow', limit })
    })
  })

  test('an error may have a megabyte in any field', () => {
    const digits = megabyteOf('1')
    const error = { message: `The prompt is too long. ${digits}`, code: digits }
    expect(faultOf(400, { error })).toMatchObject({ fault: 'overflow' })
  })

  test('the three ways to ask for a wait agree, and none gets more than a day', async () => {
    const now = Date.UTC(2026, 0, 1)
    await forAll(fc.integer({ min: -100, max: 200_000 }), (seconds) => {
      const waits = [
        ['retry-after', String(seconds)],
        ['retry-after', new Date(now + seconds * 1000).toUTCString()],
        ['retry-after-ms', String(seconds * 1000)],
      ].map((header) => retryAfterMs(new Map([header]), now))
      const wanted = seconds > 0 ? Math.min(seconds, 86_400) * 1000 : undefined
      expect(waits).toEqual([wanted, wanted, wanted])
    })
  })

  test('any other Retry-After is ignored, or is a wait that a timer can hold', async () => {
    const noise = madeOf('1', '-', '.', 'e', ' ', 'Infinity', 'Jan', ',')
    await forAll(noise, noise, (after, ms) => {
      const headers = new Map(Object.entries({ 'retry-after': after, 'retry-after-ms': ms }))
      const wait = retryAfterMs(headers, 0) ?? 1
      expect(Number.isInteger(wait) && wait >= 1 && wait <= 86_400_000).toBe(true)
    })
  })
})

test('final slashes, and only those, leave an origin as it is', () => {
  const origin = (path) => originOf({ base_url: `http://a/v1${path}`, model: 'm' })
  expect(origin(megabyteOf('/'))).toBe(origin(''))
  expect(origin(`${megabyteOf('/')}a`)).not.toBe(origin('a'))
})
