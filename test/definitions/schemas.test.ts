import { readFileSync } from 'node:fs'
import { Ajv } from 'ajv'
import { expect, test } from 'vitest'
import { AgentFile } from '../../src/definitions/agent-file.ts'
import { ToolFile } from '../../src/definitions/custom-tool.ts'
import { walk } from '../../src/definitions/json.ts'
import { Settings } from '../../src/definitions/settings.ts'

const schemas = [
  { name: 'settings', schema: Settings, pages: ['settings.md'] },
  { name: 'agent', schema: AgentFile, pages: ['agents.md', 'daemons.md', 'hosted.md'] },
  { name: 'tool', schema: ToolFile, pages: ['agents.md'] },
]

// After changing a schema: npx vitest run test/definitions/schemas --update
test.for(schemas)('the published $name schema is current', async ({ name, schema }) => {
  const published = {
    $schema: 'http://json-schema.org/draft-07/schema#',
    allowComments: true,
    allowTrailingCommas: true,
    ...schema,
  }
  expect(new Ajv().validateSchema(published)).toBe(true)
  await expect(`${JSON.stringify(published, null, 2)}\n`).toMatchFileSnapshot(
    `../../schemas/${name}.schema.json`,
  )
})

test.for(schemas)('the manual names every key of the $name schema', ({ schema, pages }) => {
  const manual = pages
    .map((page) => readFileSync(new URL(`../../docs/${page}`, import.meta.url), 'utf8'))
    .join()
  const keys = [...walk(schema)]
    .filter(([, path]) => path.at(-2) === 'properties' && path.at(-1) !== '$schema')
    .map(([, path]) => String(path.at(-1)))
  expect(keys.filter((key) => !new RegExp(`[\`".]${key}[\`".]`).test(manual))).toEqual([])
})
