import { expect, it } from 'vitest'
import { originOf, replyCalls, replyReasoning, replyText } from '../../src/models/message.ts'

const text = (value: string) => ({ type: 'text', text: value })

it.each([
  [{ content: 'Four' }, 'Four', ''],
  [{}, '', ''],
  [{ content: null, refusal: 'I cannot' }, 'I cannot', ''],
  [{ content: 'Four', reasoning_content: 'Add' }, 'Four', 'Add'],
  [{ content: 'Four', reasoning: 'Add', reasoning_details: [{ text: 'Add' }] }, 'Four', 'Add'],
  [{ reasoning_details: [{ summary: 'Add' }, { data: 'sealed' }] }, '', 'Add'],
  [{ content: [{ type: 'thinking', thinking: [text('Add')] }, text('Four')] }, 'Four', 'Add'],
  [{ content: '\n<think>\nAdd\n</think>\n\nFour' }, 'Four', 'Add'],
  [{ content: '<think>Add, then' }, '', 'Add, then'],
  [{ content: 'Use <think>this</think>' }, 'Use <think>this</think>', ''],
])('parts answer from reasoning in %j', (message, answer, reasoning) => {
  const reply = { origin: 'o', message }
  expect([replyText(reply), replyReasoning(reply)]).toEqual([answer, reasoning])
})

it('gives arguments as text, unrepaired', () => {
  const given = ['{"command": "rm -r /tmp/a', { n: 1 }, undefined]
  const tool_calls = given.map((args) => ({ function: { name: 'f', arguments: args } }))
  const read = replyCalls({ origin: 'o', message: { tool_calls } })
  expect(read.map((call) => call.arguments)).toEqual(['{"command": "rm -r /tmp/a', '{"n":1}', ''])
})

it('tells origins apart by endpoint and model, but not by a final slash', () => {
  const origin = originOf({ base_url: 'http://a/v1', model: 'm' })
  expect(originOf({ base_url: 'http://a/v1/', model: 'm' })).toBe(origin)
  expect(originOf({ base_url: 'http://b/v1', model: 'm' })).not.toBe(origin)
  expect(originOf({ base_url: 'http://a/v1', model: 'n' })).not.toBe(origin)
})
