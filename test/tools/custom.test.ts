import { execFile } from 'node:child_process'
import { getEventListeners } from 'node:events'
import { promisify } from 'node:util'
import { expect, test } from 'vitest'
import type { CustomToolDefinition } from '../../src/definitions/custom-tool.ts'
import { customTool } from '../../src/tools/custom.ts'
import { sandbox } from './sandbox.ts'

const BUILT = new URL('../../dist/tools/custom.js', import.meta.url).href

function toolFrom(source: string, settings: Partial<CustomToolDefinition> = {}) {
  const box = sandbox({ 'index.js': source })
  const definition: CustomToolDefinition = {
    name: 'mine',
    description: 'Does a thing.',
    parameters: { type: 'object' },
    replay: 'once',
    timeoutSeconds: 30,
    alwaysLoad: false,
    entry: box.path('index.js'),
    ...settings,
  }
  return { ...box, definition, tool: customTool(definition) }
}

// In a process of its own, because the test runner has its own way of loading modules.
test.each([undefined, '{}', '{"type":"module"}', '{"type":"commonjs"}'])(
  'both formats load, and load again after an edit, under the package.json %s',
  async (manifest) => {
    const box = toolFrom('')
    if (manifest) box.write('package.json', manifest)
    box.write('helper.cjs', 'module.exports = 3')
    const sources = [
      'export default async () => 1',
      'import n from "./helper.cjs"; await 0; export default () => n - 1',
      '\uFEFFmodule.exports = async () => require("./helper.cjs")',
      'exports.default = async () => (await import("./helper.cjs")).default + 1',
    ]
    const script = `import { writeFileSync } from 'node:fs'
      import { customTool } from '${BUILT}'
      const [definition, sources] = JSON.parse(process.argv[1])
      for (const source of sources) {
        writeFileSync(definition.entry, source)
        console.log(await customTool(definition).run({}, { signal: new AbortController().signal }))
      }`
    const flags = ['--input-type=module', '-e', script, JSON.stringify([box.definition, sources])]
    expect((await promisify(execFile)(process.execPath, flags)).stdout).toBe('1\n2\n3\n4\n')
  },
)

test('passes arguments and context, and leaves no listener behind', async () => {
  const box = toolFrom('module.exports = (args, { signal, ...rest }) => ({ args, ...rest })')
  const call = box.call()
  const { key: idempotencyKey, workspace, agentFolder, runId } = call
  const seen: unknown = JSON.parse(await box.text(box.tool, { a: 1 }, call))
  expect(seen).toEqual({ args: { a: 1 }, idempotencyKey, workspace, agentFolder, runId })
  expect(getEventListeners(call.signal, 'abort')).toEqual([])
})

test('loads at the first call, and once for as long as the file is unchanged', async () => {
  const box = toolFrom('throw new Error("too early")')
  box.write('index.js', 'let n = 0; module.exports = () => ++n')
  expect(await box.text(box.tool, {})).toBe('1')
  expect(await box.text(customTool(box.definition), {})).toBe('2')
})

test('a load that failed is tried again', async () => {
  const box = toolFrom('module.exports = require("./later.cjs")')
  await expect(box.run(box.tool, {})).rejects.toThrow('could not be loaded')
  box.write('later.cjs', 'module.exports = () => "here"')
  expect(await box.text(box.tool, {})).toBe('here')
})

test.each([
  ['module.exports = () => { throw new Error("boom") }', 'boom'],
  ['module.exports = () => Promise.reject({ status: 500 })', 'status: 500'],
  ['module.exports = { run() {} }', 'with a function'],
])('%s fails its call', async (source, message) => {
  const box = toolFrom(source)
  await expect(box.run(box.tool, {})).rejects.toThrow(message)
})

test('an empty or circular result is put into words', async () => {
  const box = toolFrom('module.exports = (a) => a.loop && (a.self = a)')
  expect(await box.run(box.tool, {})).toEqual({ text: 'mine finished and returned nothing.' })
  const text = expect.stringContaining('ran to its end, but its result is not JSON') as string
  expect(await box.run(box.tool, { loop: true })).toEqual({ text, failed: true })
})

const HANGS = 'module.exports = ({ started }, { signal }) => new Promise(() => started(signal))'

test.each([
  ['once', true],
  ['keyed', true],
  ['repeat', undefined],
] as const)('a %s tool that never resolves times out', async (replay, unknown) => {
  const box = toolFrom(HANGS, { replay, timeoutSeconds: 0.02 })
  let signal: AbortSignal | undefined
  const output = await box.run(box.tool, { started: (given: AbortSignal) => (signal = given) })
  expect(output).toEqual({
    text: expect.stringContaining('timed out') as string,
    failed: true,
    unknown,
  })
  expect(signal?.aborted).toBe(true)
})

test("the call's signal reaches the tool, and ends the wait for one that ignores it", async () => {
  const box = toolFrom(HANGS)
  const controller = new AbortController()
  let signal: AbortSignal | undefined
  const started = (given: AbortSignal) => {
    signal = given
    controller.abort(new Error('cancelled'))
  }
  const running = box.run(box.tool, { started }, { signal: controller.signal })
  await expect(running).rejects.toThrow('cancelled')
  expect(signal?.aborted).toBe(true)
})
