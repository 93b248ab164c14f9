// A temporary workspace, and calls that work in it.
import { mkdirSync, mkdtempSync, readFileSync, realpathSync, rmSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { dirname, join } from 'node:path'
import { onTestFinished } from 'vitest'
import { Secrets } from '../../src/policy/secrets.ts'
import type { Call, Output, Tool } from '../../src/tools/tool.ts'

export function sandbox(files: Record<string, string | Uint8Array> = {}, atEnd = onTestFinished) {
  const root = realpathSync(mkdtempSync(join(tmpdir(), 'tools-')))
  atEnd(() => rmSync(root, { recursive: true, force: true }))
  const workspace = join(root, 'work space')
  mkdirSync(workspace)

  const path = (name: string) => join(workspace, name)
  const read = (name: string) => readFileSync(path(name), 'utf8')
  const write = (name: string, content: string | Uint8Array) => {
    mkdirSync(dirname(path(name)), { recursive: true })
    writeFileSync(path(name), content)
  }
  for (const [name, content] of Object.entries(files)) write(name, content)

  let calls = 0
  const call = (overrides: Partial<Call> = {}): Call => ({
    key: `call-${++calls}`,
    runId: 'run',
    workspace,
    agentFolder: join(root, 'agent'),
    spool: join(root, 'spool', `call-${calls}`),
    env: { PATH: process.env.PATH ?? '' },
    signal: new AbortController().signal,
    secrets: new Secrets([]),
    files: { refusal: () => undefined, visible: () => true },
    ...overrides,
  })
  const run = async (tool: Tool, args: object, given: Partial<Call> = {}): Promise<Output> => {
    const output = await tool.run(args, call(given))
    return typeof output === 'string' ? { text: output } : output
  }
  const text = async (tool: Tool, args: object, given?: Partial<Call>) =>
    (await run(tool, args, given)).text

  return { root, workspace, path, read, write, call, run, text }
}
