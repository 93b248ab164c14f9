import * as fc from 'fast-check'
import { describe, expect, test } from 'vitest'
import { hashesIn, toDocument } from '../../src/engine/documents.ts'
import { Secrets } from '../../src/policy/secrets.ts'
import { nameOf } from '../../src/runtime/attachment-name.ts'
import { TurnView } from '../../src/steps/hosted/view.ts'
import { forAll, madeOf } from '../properties.ts'

describe("a provider's updates", () => {
  test('an answer is its chunks in a row, and no event shows a part of a secret', async () => {
    const secrets = new Secrets(['sk-hidden-0123'])
    await forAll(
      madeOf('sk-hidden-0123', 'a', ' ', '\n'),
      fc.integer({ min: 1, max: 20 }),
      (said, size) => {
        const view = new TurnView('1', 's', (text) => secrets.redact(text))
        for (let at = 0; at < said.length; at += size) {
          const content = { text: said.slice(at, at + size) }
          view.take('s', { sessionUpdate: 'agent_message_chunk', content })
          expect(JSON.stringify(view.news())).not.toContain('sk')
        }
        expect(view.answer).toBe(secrets.redact(said).trim())
      },
    )
  })

  test('whatever their shape, a turn that is over leaves nothing running', async () => {
    const anything = fc.oneof(fc.constantFrom('a', 'b', 'pending'), fc.jsonValue({ maxDepth: 2 }))
    const KEYS = 'toolCallId sessionId title status state content locations entries cost _meta'
    const update = fc.record({
      ...Object.fromEntries(KEYS.split(' ').map((key) => [key, anything])),
      sessionUpdate: fc.constantFrom('tool_call', 'subagent_update', 'plan', 'usage_update', 'new'),
    })
    await forAll(fc.array(update, { maxLength: 4 }), (updates) => {
      const view = new TurnView('1', 's', (text) => text)
      for (const each of updates) view.take('s', each)
      view.finish('failed')
      const activities = view.news().filter(({ type }) => type === 'activity')
      expect(activities.filter(({ data }) => data.status !== 'failed')).toEqual([])
    })
  })
})

test("an attachment's name is one visible file's, of whole characters, and keeps its ending", async () => {
  await forAll(madeOf('a', '.', '/', '\\', '\n', ' ', '\0', '𝒳'.repeat(9)), (start) => {
    expect(nameOf({ filename: `${start}a.txt` })).toMatch(/^(?!\.)[a._𝒳]{0,56}a\.txt$/u)
  })
})

test('a document is found in any JSON that names it', async () => {
  const noise = madeOf('"', '\\', 'a'.repeat(22), ',')
  await forAll(fc.string(), noise, noise, (content, before, after) => {
    const { hash } = toDocument(content)
    expect(hashesIn(JSON.stringify([before, { [after]: hash }, after]))).toContain(hash)
  })
})
