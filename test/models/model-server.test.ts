import OpenAI from 'openai'
import { expect, it } from 'vitest'
import { call, calls, type ModelServer, turns } from '../support/model-server.ts'
import { scripted } from './fixtures.ts'

const user = { role: 'user', content: 'Go' } as const
const answer = { role: 'assistant', content: 'Done' }
const picture = [{ type: 'image_url', image_url: { url: 'data:image/png;base64,AAAA' } }]
const asks = (id: string, args = '{}', name = 'f') => ({
  role: 'assistant',
  tool_calls: [{ id, type: 'function', function: { name, arguments: args } }],
})
const result = (id: string, content: unknown = 'ok') => ({
  role: 'tool',
  tool_call_id: id,
  content,
})

function post(server: ModelServer, messages: object[], extra = {}) {
  const body = JSON.stringify({ model: 'm', messages, ...extra })
  return fetch(`${server.url}/chat/completions`, { method: 'POST', body })
}

it.each([
  ['follows an unanswered call', [user, asks('a'), user], {}],
  ['ends with an unanswered call', [user, asks('a')], {}],
  ['orphaned result', [user, result('a')], {}],
  ['orphaned result', [user, asks('a'), result('a'), result('a')], {}],
  ['repeated call id', [user, asks('a'), result('a'), asks('a'), result('a')], {}],
  ['empty call id', [user, asks(''), result('')], {}],
  ['late system message', [user, { role: 'system', content: 'Psst' }], {}],
  ['empty assistant message', [user, { role: 'assistant', content: '' }, user], {}],
  ['empty tool_calls', [user, { ...answer, tool_calls: null }, user], {}],
  ['user text right after a tool result', [user, asks('a'), result('a'), user], {}],
  ['second user message', [user, user], {}],
  ['tool message with an image', [user, asks('a'), result('a', picture)], {}],
  ['ends with an assistant message', [user, answer], {}],
  ['not a JSON object', [user, asks('a', '{"cut'), result('a')], {}],
  ['lone surrogate', [{ role: 'user', content: '\ud83d' }], {}],
  ['tools array is empty', [user], { tools: [] }],
  ['bad tool name', [user], { tools: [{ type: 'function', function: { name: 'a.b' } }] }],
  ['bad tool name', [user, asks('a', '{}', 'a b'), result('a')], {}],
])('refuses: %s', async (reason, messages, extra) => {
  const server = await scripted(() => 'Hi')
  expect((await post(server, messages, extra)).status).toBe(400)
  expect(server.refusals).toEqual([expect.stringContaining(reason)])
})

it('counts a request over the window apart from refusals', async () => {
  const server = await scripted(() => 'Hi', { window: 100 })
  expect((await post(server, [user])).status).toBe(200)
  const response = await post(server, [{ role: 'user', content: 'x'.repeat(400) }])
  expect(await response.text()).toContain('maximum context length is 100 tokens')
  expect(server).toMatchObject({ overflows: 1, refusals: [] })
})

it('picks an answer by turn, and records a script that has run out', async () => {
  const server = await scripted(turns(call('f'), (request) => `Saw ${request.results.join()}`))
  const messages = [user, asks('a'), result('a', 'it'), { role: 'user', content: picture }]
  expect(await (await post(server, messages)).text()).toContain('Saw it')
  expect(server.requests).toMatchObject([{ turn: 1, input: 'Go', last: '' }])

  await post(server, [...messages, answer, user])
  expect(server.refusals).toEqual([expect.stringContaining('no answer for turn 2')])
})

it('streams in a form that the stock client reads', async () => {
  const server = await scripted(() => ({ text: 'Both', ...calls(['f', { n: 1 }], ['g', {}]) }))
  const client = new OpenAI({ baseURL: server.url, apiKey: 'none' })
  const stream = client.chat.completions.stream({ model: 'm', messages: [user] })
  expect(await stream.finalMessage()).toMatchObject({
    content: 'Both',
    tool_calls: [{ function: { name: 'f', arguments: '{"n":1}' } }, { function: { name: 'g' } }],
  })
})
