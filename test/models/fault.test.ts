import * as fc from 'fast-check'
import { describe, expect, it } from 'vitest'
import { completionOf } from '../../src/models/completion.ts'
import { faultOf, retryAfterMs } from '../../src/models/fault.ts'
import { replyCalls, replyReasoning, replyText } from '../../src/models/message.ts'

const said = (status: number, message: string, code?: string) =>
  faultOf(status, { error: { message, code, type: 'invalid_request_error' } })

describe('overflows', () => {
  // prettier-ignore
  it.each([
    [400, "This model's maximum context length is 8192 tokens. However, you requested 9000 tokens (8000 in the messages, 1000 in the completion).", 8192],
    [400, 'prompt is too long: 210000 tokens > 200000 maximum', 200000],
    [400, 'input length and `max_tokens` exceed context limit: 195000 + 8192 > 200000', 200000],
    [400, 'The input token count (1200000) exceeds the maximum number of tokens allowed (1048576).', 1048576],
    [400, "This model's maximum prompt length is 131072 but the request contains 140000 tokens.", 131072],
    [400, 'Prompt contains 40000 tokens, too large for model with 32768 maximum context length', 32768],
    [400, 'prompt token count of 130000 exceeds the limit of 128000', 128000],
    [400, 'Input tokens exceed the configured limit of 272,000 tokens.', 272000],
    [400, 'Your request exceeded model token limit: 262144', 262144],
    [400, 'Range of input length should be [1, 30720]', 30720],
    [400, "The input (9000 tokens) is longer than the model's context length (8192 tokens).", 8192],
    [400, 'Please reduce the length of the messages. Current length is 9000 while limit is 8192', 8192],
    [422, '`inputs` tokens + `max_new_tokens` must be <= 4096. Given: 5000 `inputs` tokens and 100 `max_new_tokens`', 4096],
    [400, "'max_tokens' is too large: 2000. This model's maximum context length is 32768 tokens and your request has 31000 input tokens", 32768],
    [400, 'Context length of 9000 tokens exceeds the limit of 8192. Use fewer tools.', 8192],
    [500, 'the request exceeds the available context size, try increasing it', undefined],
    [400, "Your input exceeds this model's context window", undefined],
    [400, 'Input is too long for requested model.', undefined],
    [400, 'too many prompt tokens', undefined],
    [400, 'tokens in request more than max tokens allowed', undefined],
    [400, 'The conversation does not fit in the context', undefined],
    [400, "Invalid 'messages[2].content': string too long. Expected a string with maximum length 1048576", undefined],
    [400, '输入长度超过限制', undefined],
    [413, 'Payload refused', undefined],
  ])('%i %s', (status, message, limit) => {
    const found = said(status, message)
    expect([found.fault, found.limit]).toEqual(['overflow', limit])
  })

  it('needs no more than a code, and takes the window from a field', () => {
    expect(said(400, 'No.', 'context_length_exceeded').fault).toBe('overflow')
    const error = { message: 'No.', type: 'exceed_context_size_error', n_ctx: 4096 }
    expect(faultOf(400, { error })).toMatchObject({ fault: 'overflow', limit: 4096 })
  })
})

describe('other faults', () => {
  // prettier-ignore
  it.each([
    ['passing', 429, 'Rate limit reached on tokens per min (TPM): Limit 30000, Used 29000, Requested 2000.'],
    ['passing', 400, 'This request exceeds the limit of 30000 input tokens per minute'],
    ['passing', 400, 'Too many tokens, please wait before trying again.'],
    ['passing', 429, 'You exceeded your current quota, please check your plan and billing details. Retry in 20s.'],
    ['passing', 529, 'Overloaded'],
    ['passing', 500, 'request failed: context deadline exceeded'],
    ['passing', 503, 'The request queue size exceeded its maximum'],
    ['passing', 504, 'The request took too long'],
    ['passing', 408, 'Request took too long'],
    ['passing', 503, 'Loading model'],
    ['rejected', 401, 'Who are you?'],
    ['rejected', 403, 'Not in your region'],
    ['rejected', 400, 'API key not valid. Please pass a valid API key.'],
    ['rejected', 402, 'Top up'],
    ['rejected', 400, 'Your credit balance is too low.'],
    ['rejected', 404, 'Nothing here'],
    ['rejected', 400, 'tiny-1 is not a valid model ID'],
    ['rejected', 400, "Unsupported parameter: 'top_k'"],
    ['rejected', 400, 'tiny-1 does not support tools'],
    ['rejected', 400, 'max_tokens is too large: 90000. This model supports at most 16384 completion tokens.'],
    ['rejected', 400, '`max_tokens` must be less than or equal to `8192`, which is less than the `context_window`'],
    ['rejected', 400, "This model's maximum context length is 8192 tokens. However, you requested 9100 tokens (100 in the messages, 9000 in the completion)."],
    ['bad_call', 400, 'Failed to call a function. Please adjust your prompt.'],
    ['bad_call', 500, "error parsing tool call: raw='{', err=unexpected end of JSON input"],
    ['invalid', 413, 'Request too large on tokens per minute (TPM): Limit 8000, Requested 34000'],
    ['invalid', 400, "Invalid 'tools[0].function.description': string too long. Expected maximum length 1024"],
    ['invalid', 400, 'messages.1.content.0: image exceeds 5 MB maximum size'],
    ['invalid', 400, 'That is a lot of words'],
  ])('%s: %i %s', (fault, status, message) => {
    expect(said(status, message)).toEqual({
      kind: 'fault',
      fault,
      status,
      message: expect.stringContaining(`(HTTP ${status}): ${message}`),
    })
  })

  it('tells no credit from a rate limit, and a bad call from a bad request, by the code', () => {
    expect(said(429, 'You exceeded your quota', 'insufficient_quota').fault).toBe('rejected')
    expect(said(400, 'The arguments were wrong', 'tool_use_failed').fault).toBe('bad_call')
  })
})

describe('error bodies', () => {
  const words = 'prompt is too long'
  const upstream = JSON.stringify({ error: { message: words } })

  it.each([
    [{ error: { message: words } }],
    [{ error: words }],
    [[{ error: { message: words } }]],
    [{ object: 'error', message: words }],
    [{ detail: words }],
    [{ detail: [{ msg: words }] }],
    [{ error: { message: 'Provider returned error', metadata: { raw: upstream } } }],
    [words],
    [`<html><style>p{}</style><p>${words}</p></html>`],
  ])('reads %j', (body) => {
    expect(faultOf(400, body)).toMatchObject({
      fault: 'overflow',
      message: expect.stringContaining(words),
    })
  })

  it('does not take the conversation, quoted back, for the reason', () => {
    const detail = [{ msg: 'Field required', input: 'Why is the prompt too long?' }]
    expect(faultOf(422, { detail }).fault).toBe('invalid')
  })

  const message = { content: 'Partial' }
  it.each([
    ['passing', '<html>Sign in</html>'],
    ['passing', ''],
    ['passing', { choices: [] }],
    ['passing', { choices: [{ finish_reason: 'stop' }] }],
    ['passing', { error: { message: 'Oops' }, choices: [{ message }] }],
    ['passing', { choices: [{ message, error: { code: 502, message: 'Gone' } }] }],
    ['rejected', { error: { code: 402, message: 'Top up' } }],
    ['overflow', { error: words }],
  ])('finds a %s fault in a 200 with %j', (fault, body) => {
    expect(completionOf(200, body, 'o')).toMatchObject({ fault })
  })

  it('takes a reply beside an empty error, and one with nothing in it', () => {
    const empty = { choices: [{ message: {}, finish_reason: 'stop' }] }
    expect(completionOf(200, { error: {}, choices: [{ message }] }, 'o').kind).toBe('reply')
    expect(completionOf(200, empty, 'o').kind).toBe('reply')
  })

  it('reads any JSON, wherever it stands, without throwing', async () => {
    const property = fc.property(fc.jsonValue(), (x) => {
      const odd = { content: x, tool_calls: [x, { function: x }], reasoning_details: x }
      const bodies = [x, { error: x }, { choices: [x] }, { choices: [{ message: odd }], usage: x }]
      for (const body of bodies) {
        expect(faultOf(400, body).message).not.toBe('')
        const completion = completionOf(200, body, 'o')
        if (completion.kind === 'fault') continue
        for (const read of [replyText, replyReasoning, replyCalls]) read(completion.reply)
      }
    })
    await fc.assert(property, { seed: 1 })
  })
})

it.each([
  [{ 'retry-after': '1.5' }, 1500],
  [{ 'retry-after': 'Thu, 01 Jan 1970 00:01:00 GMT' }, 50_000],
  [{ 'retry-after': '9', 'retry-after-ms': '250' }, 250],
  [{ 'retry-after': '1e12' }, 86_400_000],
  [{ 'retry-after': '0' }, undefined],
  [{ 'retry-after': 'soon' }, undefined],
  [{}, undefined],
])('reads the wait in %j', (headers, expected) => {
  expect(retryAfterMs(new Headers(headers), 10_000)).toBe(expected)
})
