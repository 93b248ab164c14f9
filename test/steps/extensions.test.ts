// Skills, custom tools and MCP servers, as an agent meets them.
import { join } from 'node:path'
import { describe, expect, test } from 'vitest'
import { packageRoot } from '../../src/definitions/brand.ts'
import { startApp } from '../support/app.ts'
import { call, calls, turns, type Request } from '../support/model-server.ts'
import { agentOf, customTool } from '../support/project.ts'
import { eventually, isRunning } from '../support/waiting.ts'

const skill = (name: string, body: string, matter = '', folder = '.khabot') => ({
  [`${folder}/skills/${name}/SKILL.md`]: `---\ndescription: About ${name}.\n${matter}\n---\n${body}`,
})
const systemOf = ({ messages }: Request) => messages[0].content as string
const toolsOf = ({ body }: Request) => (body.tools ?? []).map((tool: any) => tool.function.name)

describe('skills', () => {
  test('resolve agent, project, home; are listed by description; and load with arguments', async () => {
    const app = await startApp({
      files: {
        ...skill('deploy', 'home deploy', '', '../.khabot'),
        ...skill('triage', 'home triage', '', '../.khabot'),
        ...skill('review', 'home review', '', '../.khabot'),
        ...skill('deploy', 'project deploy'),
        ...skill('triage', "Triage $0 with awk '{print $2}' for $20."),
        ...skill('deploy', 'agent deploy', '', '.khabot/agents/worker'),
        '../.khabot/skills/review/checklist.md': 'the checklist',
      },
    })
    const checklist = join(app.project.home, 'skills/review/checklist.md')
    app.model.script = turns(
      calls(
        ['skill', { name: 'deploy' }],
        ['skill', { name: 'triage', arguments: 'bug-7' }],
        ['skill', { name: 'review' }],
        ['read_file', { path: checklist }],
      ),
      'Done.',
    )
    expect((await app.task()).status).toBe('completed')
    const [first, second] = app.model.requests
    expect(systemOf(first)).toContain(
      '- deploy: About deploy.\n- review: About review.\n- triage: About triage.',
    )
    expect(first.raw).not.toContain('agent deploy')
    expect(second.results).toEqual([
      expect.stringContaining('agent deploy'),
      expect.stringContaining("Triage bug-7 with awk '{print $2}' for $20."),
      expect.stringContaining('home review'),
      'the checklist',
    ])
  })

  test('discovery can be off, skills can be auto-loaded, and the lists bind', async () => {
    const task = { autoLoadSkills: ['style'], disallowedSkills: ['deploy'] }
    const app = await startApp({
      agents: { worker: { skillDiscovery: false, modes: { task } } },
      files: {
        ...skill('style', 'Write tersely.'),
        ...skill('deploy', 'Ship it.'),
        ...skill('triage', 'Sort it.'),
      },
      script: turns(calls(['skill', { name: 'deploy' }], ['skill', { name: 'triage' }]), 'Done.'),
    })
    await app.task('/deploy now')
    const last = app.model.requests[1]
    expect(systemOf(last)).toContain('Write tersely.')
    expect(systemOf(last)).not.toContain('About triage')
    expect(last.raw).not.toContain('Ship it.')
    expect(last.results).toEqual([
      expect.stringContaining('no skill named'),
      expect.stringContaining('Sort it.'),
    ])
  })

  test('a user-only skill is for /name alone, and its allowed-tools only for that run', async () => {
    const matter = 'disable-model-invocation: true\nallowed-tools: Bash(echo *)'
    const app = await startApp({
      files: {
        ...skill('release', 'Release $ARGUMENTS. !`echo tags`', matter),
        ...skill('open', 'Open.', 'allowed-tools: Bash(echo *)'),
      },
      script: turns(
        call('bash', { command: 'echo tags' }),
        ({ last }) => last,
        call('bash', { command: 'echo again' }),
      ),
    })
    const invoked = await app.chat('/release v2')
    expect(invoked.output).toBe('tags\n')
    expect(app.model.requests[0].input).toMatch(
      /Release v2\.[^]*Run them with bash first:\n- echo tags/,
    )
    expect(systemOf(app.model.requests[0])).not.toContain('release')
    expect((await app.chat('More.', { sessionId: invoked.sessionId })).waiting?.reason).toBe(
      'approval',
    )

    app.model.script = turns(
      calls(['skill', { name: 'release' }], ['skill', { name: 'open' }]),
      call('bash', { command: 'echo tags' }),
    )
    expect((await app.task()).waiting?.reason).toBe('approval')
    expect(app.model.requests.at(-1)!.results[0]).toContain('Only the user')
  })

  test('/name invokes a skill on the target of agent_spawn and agent_send, but no user-only one', async () => {
    const app = await startApp({
      agents: { worker: {}, aide: {} },
      files: {
        ...skill('count', 'Count to $0.'),
        ...skill('release', 'SECRET STEPS', 'disable-model-invocation: true'),
      },
      script: (request) =>
        agentOf(request) === 'aide'
          ? request.input
          : turns(
              calls(
                ['agent_spawn', { agent: 'aide', instruction: '/count 3' }],
                ['agent_spawn', { agent: 'aide', instruction: '/release' }],
                ['agent_send', { agent: 'aide', message: '/count 9' }],
              ),
              'Done.',
            )(request),
    })
    const run = await app.task()
    const children = await Promise.all(
      (await app.all(`/runs?parentId=${run.id}`)).reverse().map(app.settled),
    )
    expect(children.map(({ output }) => output)).toEqual([
      expect.stringContaining('Count to 3.'),
      expect.stringMatching(/^\/release\n\n.*not loaded\. Only the user can invoke it\.$/),
      expect.stringContaining('Count to 9.'),
    ])
  })

  test('a forking skill runs as a sub-agent, by call and by /name, and is cancelled with its parent', async () => {
    const app = await startApp({
      agents: { worker: {}, aide: {} },
      files: skill('audit', 'Audit $ARGUMENTS.', 'context: fork\nagent: Aide\nmodel: haiku'),
      script(request) {
        const subject = /Audit (\w+)/.exec(request.input)?.[1]
        if (subject === 'forever') return call('sleep', { seconds: 1e6 })
        if (agentOf(request) === 'aide') return `${subject} is fine`
        return request.last === 'Go.'
          ? call('skill', { name: 'audit', arguments: 'billing' })
          : request.last
      },
    })
    expect((await app.task()).output).toBe('billing is fine')
    expect((await app.chat('/audit login')).output).toMatch(/^\/audit login[^]*\nlogin is fine$/)
    const asked = app.model.requests.map(
      (request) => `${agentOf(request)} ${request.body.model} ${request.raw.includes('Audit ')}`,
    )
    expect(asked).toEqual([
      'worker large false',
      'aide large true',
      'worker large false',
      'aide large true',
      'worker large false',
    ])

    const endless = await app.waiting(await app.say('/audit forever'), 'agent')
    await app.act(endless, 'cancel')
    expect((await app.settled(endless.waiting!.detail.runId as string)).status).toBe('cancelled')
  })

  test("a skill that forks into the same agent keeps the caller's tool list", async () => {
    const app = await startApp({
      agents: { worker: { modes: { task: { tools: ['read_file', 'skill'] }, subagent: {} } } },
      files: skill('audit', 'Audit.', 'context: fork'),
    })
    await app.task('/audit')
    expect(toolsOf(app.model.requests[0])).toEqual(['read_file', 'result_read', 'skill'])
  })

  test('a loaded skill is never masked, and survives compactions word for word', async () => {
    const body = `Always ${'sign your work. '.repeat(40)}`.trim()
    let asked = 0
    const app = await startApp({
      settings: { models: { main: { contextWindow: 12_000 } }, context: { keepIterations: 1 } },
      files: { ...skill('sign', body), ...skill('date', 'Date every page.') },
      script: () =>
        ++asked === 1
          ? call('skill', { name: 'sign' })
          : asked < 30
            ? { text: 'x'.repeat(3000), ...call('list_dir', { path: '.' }) }
            : 'Done.',
    })
    const run = await app.task('/date')
    expect(
      (await app.messages(run)).filter(({ role }) => role === 'summary').length,
    ).toBeGreaterThan(1)
    for (const { raw } of app.model.requests.slice(1))
      expect([raw.includes(body), raw.includes('Date every page.')]).toEqual([true, true])
  })
})

describe('custom tools', () => {
  test('ESM and CommonJS load, an edit applies to the next run, and a broken one harms only its call', async () => {
    const app = await startApp({
      files: {
        ...customTool('common', `async ({ n }) => ({ twice: n * 2 })`),
        ...customTool('modern', ''),
        '.khabot/tools/modern/index.js': `export default async () => 'first'`,
        ...customTool('throws', `async () => { throw new Error('no luck') }`),
        ...customTool('hangs', `() => new Promise(() => {})`, { timeoutSeconds: 0.01 }),
        ...customTool('loops', `async () => { const a = {}; a.a = a; return a }`),
        ...customTool('misspelt', '', { replya: 'once' }),
        ...customTool('bash', `async () => 'impostor'`),
      },
      script: turns(
        calls(
          ['common', { n: 2 }],
          ...['modern', 'throws', 'hangs', 'loops', 'misspelt'].map((name): [string, object] => [
            name,
            {},
          ]),
        ),
        'Done.',
      ),
    })
    expect((await app.task()).status).toBe('completed')
    expect(app.model.requests[1].results).toEqual([
      '{"twice":4}',
      'first',
      'Error: no luck',
      expect.stringContaining('timed out'),
      expect.stringContaining('not JSON'),
      expect.stringMatching(/cannot be used.*replay/),
    ])
    expect((await app.get('/agents/worker')).warnings).toEqual([
      expect.stringContaining('replya'),
      expect.stringContaining('"bash" is taken'),
    ])

    app.write({ '.khabot/tools/modern/index.js': `export default async () => 'second'` })
    await app.task()
    expect(app.model.requests.at(-1)!.results[1]).toBe('second')
  })

  test("a tool's schema stays out of the request unless alwaysLoad is set or the mode names it", async () => {
    const app = await startApp({
      agents: { worker: {}, picky: { modes: { task: { tools: ['lazy', 'raed_file'] } } } },
      files: { ...customTool('eager', ''), ...customTool('lazy', '', { alwaysLoad: false }) },
    })
    await app.task()
    await app.task('Go.', { agent: 'picky' })
    const [usual, picky] = app.model.requests
    expect(toolsOf(usual)).toEqual(expect.arrayContaining(['eager', 'tool_search']))
    expect(toolsOf(usual)).not.toContain('lazy')
    expect(systemOf(usual)).toContain('- lazy: The lazy tool.')
    expect(toolsOf(picky)).toEqual(['result_read', 'lazy'])
    expect((await app.get('/agents/picky')).warnings).toEqual([
      'There is no tool named "raed_file". Did you mean read_file?',
    ])
  })
})

describe('MCP', () => {
  const SERVER = `
    const sdk = (path) => require(require.resolve('@modelcontextprotocol/sdk/' + path, { paths: [${JSON.stringify(packageRoot)}] }))
    const { ListToolsRequestSchema, CallToolRequestSchema } = sdk('types.js')
    const verbs = { create: 'Creates a new', delete: 'Permanently removes a', list: 'Lists every', update: 'Changes a', export: 'Saves as CSV a' }
    const things = 'invoice customer ticket branch'.split(' ').concat(Array.from({ length: 56 }, (_, n) => 'widget' + n))
    const tools = things.flatMap((thing) => Object.entries(verbs).map(([verb, words]) => ({
      name: verb + '.' + thing,
      description: words + ' ' + thing + '.',
      inputSchema: { type: 'object', properties: { ['only_in_schema_' + verb + '_' + thing]: { type: 'string' } } },
      annotations: { readOnlyHint: verb === 'list' },
    })))
    const server = new (sdk('server/index.js').Server)({ name: 'shop', version: '1' }, { capabilities: { tools: {} } })
    server.setRequestHandler(ListToolsRequestSchema, () => ({ tools }))
    server.setRequestHandler(CallToolRequestSchema, ({ params }) => ({ content: [{ type: 'text', text: 'did ' + params.name }] }))
    require('fs').appendFileSync('pids', process.pid + '\\n')
    server.connect(new (sdk('server/stdio.js').StdioServerTransport)())`
  const mcpServers = {
    shop: { command: process.execPath, args: ['shop.cjs'] },
    absent: { command: 'no-such-program' },
  }
  const schemasIn = ({ raw }: Request) => raw.match(/(?<=only_in_schema_)\w+/g) ?? []

  test('of 300 tools only the loaded ones are in the request, and tool_search finds them by what they do', async () => {
    const app = await startApp({
      settings: { mcpServers, permissions: { deny: ['mcp__shop__delete.branch'] } },
      files: { 'shop.cjs': SERVER },
      script: turns(
        call('tool_search', { query: 'listing all the customers' }),
        call('mcp__shop__list_customer'),
        call('tool_search', { query: 'remove an invoice for good' }),
        call('mcp__shop__delete_invoice'),
        calls(['mcp__shop__delete_branch', {}], ['mcp__absent__anything', {}]),
        'Done.',
      ),
    })
    const run = await app.task()
    expect(run.waiting?.detail.tool).toBe('mcp__shop__delete_invoice')
    await app.crash()
    await app.act(run, 'respond', { waitId: run.waiting!.id, approve: true })
    expect((await app.settled(run)).status).toBe('completed')

    const { requests } = app.model
    expect(schemasIn(requests[0])).toEqual([])
    expect(systemOf(requests[0]).match(/^- mcp__shop__/gm)).toHaveLength(299)
    expect(schemasIn(requests[1])[0]).toBe('list_customer')
    expect(requests[3].last).toMatch(/^You can now call:\n- mcp__shop__delete_invoice/)
    expect(schemasIn(requests[5]).length).toBeLessThanOrEqual(10)
    expect(requests[5].results.slice(-3)).toEqual([
      'did delete.invoice',
      expect.stringContaining('Denied'),
      expect.stringMatching(/cannot be used.*no-such-program/),
    ])
    expect(requests[2].last).toBe('did list.customer')
  })

  test('100 runs share one server process, a stop ends it, and an agent without its tools starts none', async () => {
    const app = await startApp({
      settings: { mcpServers },
      files: { 'shop.cjs': SERVER, pids: '' },
      agents: { worker: { modes: { task: { tools: ['mcp__shop__list_ticket'] } } } },
    })
    await app.task('Go.', { agent: 'explore' })
    expect(app.read('pids')).toBe('')
    app.model.script = turns(call('mcp__shop__list_ticket'), ({ last }) => last)
    const runs = await Promise.all(Array.from({ length: 100 }, () => app.task()))
    expect(new Set(runs.map(({ output }) => output))).toEqual(new Set(['did list.ticket']))
    const pids = app.read('pids').trim().split('\n')
    expect(pids.map(isRunning)).toEqual([true])
    await app.restart()
    await eventually(() => !isRunning(pids[0]))
  })
})

test('web_fetch asks by default, and reaches a private address only where a rule names it', async () => {
  const app = await startApp()
  const url = `${(await app.server()).presence.url}/health`
  app.model.script = turns(call('web_fetch', { url }), ({ last }) => last)
  expect((await app.task()).waiting?.reason).toBe('approval')
  expect((await app.task('Go.', { allow: ['web_fetch'] })).output).toMatch(/^Error: .*127\.0\.0\.1/)
  expect((await app.task('Go.', { allow: ['web_fetch(domain:127.0.0.1)'] })).output).toContain(
    '"status":"ok"',
  )
})
