import * as fc from 'fast-check'
import { describe, expect, it } from 'vitest'
import { replyCalls, replyReasoning, replyText } from '../../src/models/message.ts'
import { type OnText, ReplyStream } from '../../src/models/stream.ts'
import { replyOf } from './fixtures.ts'

const data = (chunk: object) => `data: ${JSON.stringify(chunk)}\n\n`
const delta = (fields: object) => data({ choices: [{ index: 0, delta: fields }] })
const STOP = data({ choices: [{ delta: {}, finish_reason: 'stop' }] })

function read(pieces: (string | Buffer)[], onText?: OnText) {
  const stream = new ReplyStream('o', onText)
  for (const piece of pieces) stream.write(Buffer.from(piece))
  return stream.completion()
}

const replyFrom = (...deltas: object[]) => replyOf(read([...deltas.map(delta), STOP]))

it('reads the same reply wherever the bytes are split', async () => {
  const bytes = Buffer.from(
    [
      ': keep-alive\n\n',
      delta({ role: 'assistant', content: 'Grüße ' }).replaceAll('\n', '\r\n'),
      'event: chunk\ndata: {"choices":\ndata: [{"delta":{"role":"assistant","content":"🌍"}}]}\n\n',
      data({ choices: [{ index: 1, delta: { content: 'another choice' } }] }),
      STOP.replace('data: ', 'data:').replace('\n\n', '\n'),
      data({ choices: [], usage: { prompt_tokens: 5, completion_tokens: 2 } }).trimEnd(),
    ].join(''),
  )
  const property = fc.property(fc.array(fc.nat(bytes.length), { size: 'large' }), (cuts) => {
    const starts = [0, ...cuts.toSorted((a, b) => a - b)]
    expect(read(starts.map((start, i) => bytes.subarray(start, starts[i + 1])))).toEqual({
      kind: 'reply',
      reply: { origin: 'o', message: { role: 'assistant', content: 'Grüße 🌍' } },
      cutOff: false,
      usage: { input: 5, output: 2, cache: 0 },
    })
  })
  await fc.assert(property, { seed: 1 })
})

it.each([
  ['ends early', [], 'passing'],
  ['ends with [DONE] and no finish reason', ['data: [DONE]\n\n'], 'passing'],
  ['has an unreadable event', ['data: {"choi\n\n', STOP], 'passing'],
  ['has an error event', [data({ error: { message: 'Prompt too long' } }), STOP], 'overflow'],
  ['has an error field', ['error: {"code":402,"message":"Top up"}\n\n'], 'rejected'],
  ['has an error in a choice', [data({ choices: [{ error: { code: 502 } }] }), STOP], 'passing'],
  ['fails a call', [data({ error: { message: 'No', code: 'tool_use_failed' } })], 'bad_call'],
])('gives no reply from a stream that %s', (_, rest, fault) => {
  expect(read([delta({ content: 'Half' }), ...rest])).toMatchObject({ fault })
})

describe('calls', () => {
  const part = (fields: object, name?: string, args?: string) => ({
    tool_calls: [{ ...fields, function: { name, arguments: args } }],
  })
  const [A, B] = ['{"n":1}', '{"n":2}']

  it.each([
    [
      'interleaved by index',
      [
        part({ index: 0, id: 'a' }, 'f', '{"n"'),
        part({ index: 1, id: 'b' }, 'f', B),
        part({ index: 0, id: '' }, '', ':1}'),
      ],
    ],
    ['without an index', [part({ id: '' }, 'f', A), part({}, 'f', '{"n"'), part({}, '', ':2}')]],
    ['under one index', [part({ index: 0, id: 'a' }, 'f', A), part({ index: 0, id: 'b' }, 'f', B)]],
    [
      'with the name and id repeated',
      [
        part({ index: 0, id: 'a' }, 'f', '{"n"'),
        part({ index: 0, id: 'a' }, 'f', ':1}'),
        part({ index: 1, id: 'a' }, 'f', B),
      ],
    ],
  ])('keeps apart calls sent %s', (_, deltas) => {
    expect(replyCalls(replyFrom(...deltas))).toEqual([
      { name: 'f', arguments: A },
      { name: 'f', arguments: B },
    ])
  })

  it('keeps a signature on its call', () => {
    const extra_content = { vendor: { signature: 'abc' } }
    const { message } = replyFrom(part({ index: 0, extra_content }, 'f'), part({ index: 0 }, '', A))
    expect(message.tool_calls).toEqual([{ extra_content, function: { name: 'f', arguments: A } }])
  })
})

describe('reasoning', () => {
  it('joins the pieces of a signed block, and keeps sealed blocks apart', () => {
    const open = { type: 'reasoning.text', index: 0, format: 'v1' }
    const sealed = ['x', 'y'].map((bytes) => ({ type: 'reasoning.encrypted', data: bytes }))
    const pieces = [{ text: 'Add ' }, { text: 'them' }, { signature: 'abc' }]
    const details = [...pieces.map((piece) => ({ ...open, ...piece })), ...sealed]
    const { message } = replyFrom(...details.map((detail) => ({ reasoning_details: [detail] })))
    expect(message.reasoning_details).toEqual([
      { ...open, text: 'Add them', signature: 'abc' },
      ...sealed,
    ])
  })

  it('follows content from thinking parts to plain text', () => {
    const thought = (text: string) => [{ type: 'thinking', thinking: [{ type: 'text', text }] }]
    const contents = ['', thought('Add '), thought('them'), 'Fo', 'ur']
    const reply = replyFrom(...contents.map((content) => ({ content })))
    expect([replyReasoning(reply), replyText(reply)]).toEqual(['Add them', 'Four'])
    expect(reply.message.content).toHaveLength(2)
  })

  it('never shows a think block as the answer', () => {
    const shown: string[] = []
    const deltas = ['<thi', 'nk>Add', '</think>Fo', 'ur'].map((content) => delta({ content }))
    read(deltas, (kind, text) => shown.push(`${kind}: ${text}`))
    expect(shown).toEqual(['reasoning: Add', 'answer: Fo', 'answer: Four'])
  })
})
