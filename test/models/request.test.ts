import * as fc from 'fast-check'
import { describe, expect, it } from 'vitest'
import { type Message, originOf } from '../../src/models/message.ts'
import { type RequestOptions, RequestWriter } from '../../src/models/request.ts'
import { refusalOf, type WireRequest } from '../support/model-rules.ts'
import { modelAt } from './fixtures.ts'

const model = modelAt('http://127.0.0.1/v1')
const OWN = originOf(model)
const tools = [{ name: 'f', description: 'Does it.', parameters: { type: 'object' } }]
const image = { contentType: 'image/png', data: 'AAAA' }

const user = (text: string): Message => ({ role: 'user', text })
const result = (text: string): Message => ({ role: 'tool', text })
const said = (message: Record<string, unknown>, origin = OWN): Message => ({
  role: 'assistant',
  reply: { origin, message },
})
const callTo = (id: unknown, args = '{}') => ({ id, function: { name: 'f', arguments: args } })

function writerOf(messages: Message[], options: Partial<RequestOptions> = {}) {
  const writer = new RequestWriter({ model, system: 'Be brief.', tools, ...options })
  for (const message of messages) writer.add(message)
  return writer
}
const textOf = (writer: RequestWriter) => Buffer.from(writer.body()).toString()
const sent = (...args: Parameters<typeof writerOf>) =>
  JSON.parse(textOf(writerOf(...args))) as WireRequest
/** The wire messages for what follows a first user message. */
const after = (...messages: Message[]) => sent([user('Go'), ...messages]).messages.slice(2)

describe('parameters', () => {
  it('sends nothing that was not configured', () => {
    expect(textOf(writerOf([user('Go')], { system: '', tools: [] }))).toBe(
      '{"model":"small","messages":[{"role":"user","content":"Go"}]}',
    )
  })

  it('sends the body as given, except for messages and tools', () => {
    const body = { messages: [], tools: [], max_tokens: 5, tool_choice: 'auto' }
    const options = { model: { ...model, stream: true, body }, temperature: 0 }
    const request = sent([user('Go')], options)
    expect(request).toMatchObject({
      temperature: 0,
      max_tokens: 5,
      tool_choice: 'auto',
      stream: true,
      stream_options: { include_usage: true },
      tools: [{ type: 'function', function: tools[0] }],
      messages: [{ role: 'system' }, { role: 'user' }],
    })
    expect(Object.keys(request).at(-1)).toBe('messages')
    expect(textOf(writerOf([user('Go')], { ...options, tools: [] }))).not.toContain('tool')
  })
})

describe('replies', () => {
  const signed = { extra_content: { signature: 'abc' } }
  const received = {
    role: 'assistant',
    reasoning_content: 'Hmm',
    annotations: [],
    refusal: null,
    audio: null,
    tool_calls: [{ ...callTo('call_1', '{ "n": 1 }'), index: 0, ...signed }],
  }

  it('returns a reply to its origin with its reasoning and signatures', () => {
    expect(after(said(received), result('ok'))[0]).toEqual({
      role: 'assistant',
      content: null,
      reasoning_content: 'Hmm',
      tool_calls: [{ ...callTo('call_1', '{ "n": 1 }'), type: 'function', ...signed }],
    })
  })

  it('strips it for another model', () => {
    const id = expect.stringMatching(/^[a-z0-9]{9}$/i)
    const foreign = said({ ...received, content: '<think>Hmm</think>On it' }, 'other')
    expect(after(foreign, result('ok'))[0]).toEqual({
      role: 'assistant',
      content: 'On it',
      tool_calls: [{ ...callTo(id, '{ "n": 1 }'), type: 'function' }],
    })
  })

  it('replaces empty and repeated ids, across iterations too', () => {
    const messages = after(
      said({ tool_calls: [callTo('a'), callTo('a'), callTo('')] }),
      ...['1', '2', '3'].map(result),
      said({ tool_calls: [callTo('a'), callTo('c00000001')] }),
      ...['4', '5'].map(result),
    )
    const ids = messages.flatMap((message) => message.tool_calls ?? []).map((call) => call.id)
    expect(ids).toEqual(['a', 'c00000001', 'c00000002', 'c00000003', 'c00000004'])
    expect(messages.flatMap((message) => message.tool_call_id ?? [])).toEqual(ids)
  })

  it.each([
    ['{"command": "rm', '{}'],
    ['', '{}'],
    ['[1]', '{}'],
    ['{"s": "\\ud83d"}', '{"s":"\ufffd"}'],
    ['{"s": "\\ud83d\\ude00"}', '{"s": "\\ud83d\\ude00"}'],
  ])('sends the arguments %s as %s', (written, expected) => {
    const [message] = after(said({ tool_calls: [callTo('a', written)] }), result('ok'))
    expect(message?.tool_calls?.[0]?.function.arguments).toBe(expected)
  })

  it.each([OWN, 'other'])('never sends an empty reply, or null calls', (origin) => {
    const [message] = after(said({ content: ' ', tool_calls: null }, origin), user('Well?'))
    expect(message).toEqual({ role: 'assistant', content: '(no reply)' })
  })
})

describe('order', () => {
  const twoCalls = said({ tool_calls: [callTo('a'), callTo('b')] })

  it('appends user text to the last result, and puts images after it', () => {
    const shot: Message = { role: 'tool', text: 'one', images: [image] }
    const part = { type: 'image_url', image_url: { url: 'data:image/png;base64,AAAA' } }
    expect(after(twoCalls, shot, user('Early'), result('two'), user('Late')).slice(1)).toEqual([
      { role: 'tool', tool_call_id: 'a', content: 'one' },
      { role: 'tool', tool_call_id: 'b', content: 'two\n\nEarly\n\nLate' },
      { role: 'user', content: [expect.objectContaining({ type: 'text' }), part] },
    ])
  })

  it('joins user messages in a row, keeping every byte up to the end of the first', () => {
    const writer = writerOf([user('One')])
    const before = textOf(writer)
    writer.add(user('Two'))
    expect(textOf(writer)).toBe(before.replace('One', 'One\\n\\nTwo'))
  })

  it('throws on calls and results that do not pair up', () => {
    expect(() => after(twoCalls, result('one'))).toThrow('no result')
    expect(() => after(result('stray'))).toThrow('no call')
  })
})

describe('bytes', () => {
  it('replaces lone surrogates, and nothing that only looks like one', () => {
    const [, message] = sent([user('\ud83d 😀 \\ud83d \\\ude00')]).messages
    expect(message?.content).toBe('\ufffd 😀 \\ud83d \\\ufffd')
  })

  it('counts text by its bytes, and an image the same at any length', () => {
    const writer = writerOf([user('é'.repeat(50_000))])
    expect(writer.size).toBe(writer.body().length)
    const withImage = (data: string) =>
      writerOf([{ role: 'user', text: 'See', images: [{ ...image, data }] }]).size
    expect(withImage('A'.repeat(1e6))).toBe(withImage('AAAA'))
  })

  const text = fc.string({ unit: fc.constantFrom('a', ' ', '"', '\\', '[', 'é', '\ud83d', '\0') })
  const images = fc.array(fc.constant(image), { maxLength: 1 })
  const input = <Role>(role: Role) => fc.record({ role: fc.constant(role), text, images })
  const anyCall = fc.record({
    id: fc.constantFrom('', 'a', 'b', 'c00000001', null),
    function: fc.record({ name: text, arguments: fc.oneof(text, fc.json()) }),
  })
  /** A reply, its results, and user messages: at least one if there is nothing else to answer. */
  const iteration = fc
    .record({
      origin: fc.constantFrom(OWN, 'other'),
      content: fc.option(text),
      calls: fc.array(fc.tuple(anyCall, input('tool' as const)), { maxLength: 3 }),
      users: fc.array(input('user' as const), { maxLength: 2 }),
    })
    .filter(({ calls, users }) => calls.length + users.length > 0)
    .map(({ origin, content, calls, users }): Message[] => [
      said({ content, tool_calls: calls.map(([call]) => call) }, origin),
      ...calls.map(([, answer]) => answer),
      ...users,
    ])

  it('always extends the last request, is accepted, and is what a replay would send', async () => {
    const property = fc.property(fc.array(iteration), (iterations) => {
      const messages = [user('Go')]
      const writer = writerOf(messages)
      for (const added of iterations) {
        const [before, size] = [textOf(writer), writer.size]
        for (const message of added) {
          writer.add(message)
          expect(writer.size).toBeGreaterThan(size)
        }
        messages.push(...added)
        const now = textOf(writer)
        expect(before.endsWith(']}') && now.startsWith(before.slice(0, -2))).toBe(true)
        expect(refusalOf(JSON.parse(now) as WireRequest)).toBeUndefined()
        expect(textOf(writerOf(JSON.parse(JSON.stringify(messages)) as Message[]))).toBe(now)
      }
    })
    await fc.assert(property, { seed: 1 })
  })
})
