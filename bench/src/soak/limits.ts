// Each stated limit, just over it and far over it, on a fresh server whose heap is capped.
import { statSync, truncateSync } from 'node:fs'
import { request } from 'node:http'
import { join } from 'node:path'
import { Readable } from 'node:stream'
import { text } from 'node:stream/consumers'
import { brand } from '../../../dist/definitions/brand.js'
import type { MessageView, RunView } from '../../../dist/runtime/views.js'
import { none, printTable } from '../figures.ts'
import { Instance, memoryOf } from '../instance.ts'
import { startModel } from '../model.ts'

const MIB = 2 ** 20
const HEAP_MIB = 384
/** Buffers are outside the heap, so the whole process has a bound too. */
const PEAK_MIB = 1024
const REFUSAL_MS = 1000
/** A result over the limit is not refused but cut, and what is left has to be stored. */
const CUT_MS = 10_000
const TASKS = '/agents/worker/tasks'

interface Case {
  /** Gives the status and the error's code, or for a result, `cut`. */
  attempt(instance: Instance): Promise<string>
  expected: string
}

/** Sends the pieces with no length announced, so that the server has to count. */
function upload(instance: Instance, pieces: string[]): Promise<string> {
  const { url, headers } = instance.address
  const options = { method: 'POST', headers, signal: AbortSignal.timeout(60_000) }
  return new Promise((resolve, reject) => {
    const sent = request(url + TASKS, options, (response) => {
      text(response).then((body) => {
        resolve(`${response.statusCode} ${/"code":"(\w+)"/.exec(body)?.[1]}`)
      }, reject)
    })
    Readable.from(pieces).pipe(sent.on('error', reject))
  })
}

const body = (mib: number): Case => ({
  attempt: (instance) =>
    upload(instance, ['{"input":"', ...Array<string>(mib).fill('x'.repeat(MIB)), '"}']),
  expected: '413 body_too_large',
})

/** The body's own two levels count. */
const nesting = (depth: number): Case => ({
  attempt: (instance) =>
    upload(instance, [
      '{"input":"Go.","outputSchema":{"default":',
      '['.repeat(depth - 2),
      ']'.repeat(depth - 2),
      '}}',
    ]),
  expected: '400 invalid_request',
})

const definition = (file: string, bytes: number): Case => ({
  attempt(instance) {
    truncateSync(join(instance.project.root, brand.folder, 'agents/worker', file), bytes)
    return upload(instance, ['{"input":"Go."}'])
  },
  expected: '422 invalid_definition',
})

const result = (name: string, args: object): Case => ({
  async attempt(instance) {
    const input = `call:${Buffer.from(JSON.stringify({ name, args })).toString('hex')}`
    const run = await instance.post<RunView>(`${TASKS}?wait=60`, { input, allow: ['bash'] })
    const messages = await instance.all<MessageView>(`/sessions/${run.sessionId}/messages`)
    const shown = messages.find(({ role }) => role === 'tool')?.content ?? ''
    if (run.status !== 'completed' || !shown.includes('result_read')) return JSON.stringify(run)
    return 'cut'
  },
  expected: 'cut',
})

const CASES: Record<string, Case> = {
  'a body of 32 MB and a few bytes': body(32),
  'a body of 512 MB': body(512),
  'JSON 129 deep': nesting(129),
  'JSON 16,000,000 deep': nesting(16e6),
  'a list of 999,000 tags': {
    attempt: (instance) =>
      upload(instance, [JSON.stringify({ input: 'Go.', tags: Array(999_000).fill('a') })]),
    expected: '400 invalid_request',
  },
  'an AGENT.md of 1 MB and a byte': definition('AGENT.md', MIB + 1),
  'an AGENT.md of 1 GB': definition('AGENT.md', 1024 * MIB),
  'an agent.json of 1 GB': definition('agent.json', 1024 * MIB),
  'a result of 100 MB from a custom tool': result('flood', { bytes: 100 * MIB }),
  'a result of 512 MB from a command': result('bash', {
    command: `yes 'some output' | tr '\\n' ' ' | head -c ${512 * MIB}`,
  }),
}

export async function limits(): Promise<void> {
  const model = await startModel((asked) => {
    const [, call = ''] = /call:([\da-f]+)/.exec(asked.toString()) ?? []
    if (asked.includes('"role":"tool"') || !call) return { text: 'Done.' }
    return {
      calls: [JSON.parse(Buffer.from(call, 'hex').toString()) as { name: string; args: object }],
    }
  })
  const rows: [string, string, number, number][] = []
  const wrong: string[] = []
  try {
    for (const [name, it] of Object.entries(CASES)) {
      const { outcome, ms, peak, troubles } = await attempt(it, model.url)
      rows.push([name, outcome, ms, peak])
      const allowedMs = it.expected === 'cut' ? CUT_MS : REFUSAL_MS
      if (outcome !== it.expected || ms > allowedMs || !(peak <= PEAK_MIB) || troubles.length > 0) {
        wrong.push([name, ...troubles].join(': '))
      }
    }
  } finally {
    model.close()
  }
  printTable([`with a heap of ${HEAP_MIB} MiB`, 'outcome', 'ms', 'peak memory, MiB'], rows)
  none('limits that were not held quickly and within the cap', wrong)
}

async function attempt(it: Case, modelUrl: string) {
  const instance = new Instance({
    'settings.json': { models: { main: { base_url: modelUrl, model: 'soak' } } },
    'agents/worker/agent.json': {},
    'tools/flood/tool.json': { description: 'Floods.', parameters: {}, alwaysLoad: true },
    'tools/flood/index.js': `export default ({ bytes }) => ''.padEnd(bytes, 'some output ')`,
  })
  try {
    await instance.start([`--max-old-space-size=${HEAP_MIB}`])
    const start = performance.now()
    const outcome = await it.attempt(instance).catch(String)
    const ms = performance.now() - start
    const peak = await instance.get('/health').then(
      () => memoryOf(instance.pid, 'VmHWM'),
      () => NaN,
    )
    await instance.stop()
    // The rest is the tables, and the excerpt that the model saw.
    const overfull = statSync(instance.database).size > 66 * MIB
    return { outcome: overfull ? 'stored whole' : outcome, ms, peak, troubles: instance.troubles }
  } finally {
    await instance.remove()
  }
}
