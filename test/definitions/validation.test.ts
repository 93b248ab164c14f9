import * as fc from 'fast-check'
import { Type } from 'typebox'
import { expect, test } from 'vitest'
import { parseJson } from '../../src/definitions/json.ts'
import { tooDeep } from '../../src/definitions/json.ts'
import { nearest } from '../../src/definitions/nearest.ts'
import { validator } from '../../src/definitions/validation.ts'

const check = validator(
  Type.Object(
    {
      input: Type.String({ minLength: 1 }),
      priority: Type.Optional(Type.Integer({ minimum: 0 })),
      status: Type.Optional(Type.Enum(['pending', 'running'])),
      mode: Type.Optional(Type.Union([Type.Literal('chat'), Type.Literal('task')])),
      id: Type.Optional(Type.Union([Type.String(), Type.Null()])),
      files: Type.Optional(
        Type.Array(
          Type.Union([Type.Object({ url: Type.String() }), Type.Object({ data: Type.String() })]),
        ),
      ),
    },
    { additionalProperties: false },
  ),
)

test('a valid value comes back typed and untouched', () => {
  const value = { input: 'hi' }
  const result = check(value)
  expect(result.ok && result.value.input).toBe('hi')
  expect(value).toEqual({ input: 'hi' })
})

test.for<[unknown, string]>([
  [[], 'the value must be an object, not an array'],
  [undefined, 'the value must be an object, not undefined'],
  [{ inptu: 'x' }, 'input is required (found "inptu" instead)'],
  [{ input: '' }, 'input must not be empty'],
  [{ input: 'x', priorty: 1 }, 'unknown key "priorty" (did you mean "priority"?)'],
  [{ input: 'x', priority: '1' }, 'priority must be an integer, not a string'],
  [{ input: 'x', priority: 1.5 }, 'priority must be an integer, not a fraction'],
  [{ input: 'x', priority: -1 }, 'priority must be >= 0'],
  [
    { input: 'x', status: 'runing' },
    'status must be "pending" or "running" (did you mean "running"?)',
  ],
  [{ input: 'x', mode: 'Task' }, 'mode must be "chat" or "task" (did you mean "task"?)'],
  [{ input: 'x', id: 1 }, 'id must be a string or null, not a number'],
  [{ input: 'x', files: [{}] }, 'files[0].url is required; or files[0].data is required'],
])('%j is explained', ([value, problem]) => {
  expect(check(value)).toEqual({ ok: false, problem })
})

test.for([
  { $schema: 'http://json-schema.org/draft-07/schema#', items: [{ type: 'string' }] },
  { $schema: 'https://json-schema.org/draft/2020-12/schema', prefixItems: [{ type: 'string' }] },
  { items: [{ type: 'string' }] },
  { prefixItems: [{ type: 'string' }] },
  { items: { $ref: '#/definitions/a' }, definitions: { a: { type: 'string' } } },
  { id: 'old', 'x-vendor': 1, items: { type: 'string', format: 'odd', pattern: '^[a\\_]$' } },
  { $id: 'https://example.com/same', $async: true, items: { type: 'string' } },
  { $id: 'https://example.com/same', items: { type: 'string' } },
])("a user's schema %j is enforced", (schema) => {
  expect(validator(schema)(['a']).ok).toBe(true)
  expect(validator(schema)([1])).toEqual({
    ok: false,
    problem: '[0] must be a string, not a number',
  })
})

test.for<[object, RegExp]>([
  [{ properties: { a: { type: 'strng' } } }, /properties\.a\.type .*did you mean "string"/],
  [{ required: 'a' }, /required must be an array/],
  [{ $ref: '#/nowhere' }, /nowhere/],
  [{ pattern: '(' }, /regular expression/],
  [[], /must be an object/],
])('the invalid schema %j is refused at once', ([schema, reason]) => {
  expect(() => validator(schema)).toThrow(reason)
})

test('inherited properties do not count as given', () => {
  expect(validator({ required: ['constructor'] })({}).ok).toBe(false)
})

test('nesting is limited to 128', () => {
  const nested = (depth: number): unknown => JSON.parse('['.repeat(depth) + ']'.repeat(depth))
  expect([128, 129, 200_000].map((depth) => tooDeep(nested(depth)))).toEqual([false, true, true])
  expect(validator({ items: { $ref: '#' } })(nested(200_000)).ok).toBe(false)
})

test('only a likely name is suggested', () => {
  expect(nearest('baseURL', ['model', 'base_url'])).toBe('base_url')
  expect(nearest('timeout', ['stream', 'timeoutSeconds'])).toBe('timeoutSeconds')
  expect(nearest('banana', ['model', 'base_url'])).toBeUndefined()
})

test('plain JSON parses as JSON.parse has it, and no text makes the parser throw', async () => {
  const options = { seed: 1, numRuns: 300 }
  await fc.assert(
    fc.property(fc.json(), (text) => {
      expect(parseJson(text)).toEqual({ value: JSON.parse(text) })
    }),
    options,
  )
  const junk = fc.string({ unit: fc.constantFrom(...'{}[]:,"a1/*\\\n'.split('')) })
  await fc.assert(
    fc.property(junk, (text) => 'value' in parseJson(text)),
    options,
  )
})
