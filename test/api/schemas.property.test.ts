import { Ajv } from 'ajv'
import { Ajv2020 } from 'ajv/dist/2020.js'
import * as fc from 'fast-check'
import { expect, test } from 'vitest'
import { checkShape } from '../../src/api/body.ts'
import { routes } from '../../src/api/routes/index.ts'
import { AgentFile } from '../../src/definitions/agent-file.ts'
import { ToolFile } from '../../src/definitions/custom-tool.ts'
import { MAX_DEPTH } from '../../src/definitions/json.ts'
import { Settings } from '../../src/definitions/settings.ts'
import { validator } from '../../src/definitions/validation.ts'
import { builtInTools } from '../../src/tools/built-in.ts'
import { forAll, madeOf } from '../properties.ts'
import { fitting } from './fuzz-requests.ts'

const asJson = (value) => JSON.parse(JSON.stringify(value) ?? 'null')
const passes = (check) => {
  try {
    check()
    return true
  } catch {
    return false
  }
}

test('each schema of ours takes what Ajv takes under its published form, and nothing else', async () => {
  const ours = [
    ...routes.flatMap(({ body, query }) => [body, query].filter(Boolean)),
    ...builtInTools.map(({ parameters }) => parameters),
    Settings,
    AgentFile,
    ToolFile,
  ]
  const ajv = new Ajv({ strict: false, ownProperties: true, validateFormats: false })
  const verdicts = new Set()
  for (const schema of ours) {
    const [check, published] = [validator(schema), ajv.compile(asJson(schema))]
    const values = fitting(schema, { known: 'run_1', folder: '/project', url: '' }).map(asJson)
    for (const value of await fc.sample(values, { seed: 1, numRuns: 25 })) {
      verdicts.add(published(value))
      expect({ value, ok: check(value).ok }).toEqual({ value, ok: published(value) })
    }
  }
  expect(verdicts).toEqual(new Set([true, false]))
})

test('a schema that is valid in neither dialect is refused', async () => {
  const judges = [new Ajv2020({ strict: false }), new Ajv({ strict: false })]
  const keyword = fc.constantFrom('type', 'properties', 'items', 'required', 'anyOf', 'title', 'a')
  const values = [fc.constantFrom<unknown>('string', 'a', 1, true, null)]
  await forAll(
    fc.object({ key: keyword, values, maxDepth: 3, maxKeys: 2 }).map(asJson),
    (schema) => {
      const valid = judges.some((judge) => judge.validateSchema(schema))
      expect(passes(() => validator(schema))).toBe(valid)
    },
  )
})

test("a body's depth is that of its JSON, whatever its strings hold", async () => {
  const text = madeOf('[', '{', '"', '\\', ']', ',', 'é')
  await forAll(text, fc.integer({ min: MAX_DEPTH - 2, max: MAX_DEPTH + 2 }), (word, depth) => {
    let value: unknown = word
    for (let level = 0; level < depth; level++)
      value = level % 2 ? [word, value] : { [word]: value }
    expect(passes(() => checkShape(Buffer.from(JSON.stringify(value))))).toBe(depth <= MAX_DEPTH)
  })
})
