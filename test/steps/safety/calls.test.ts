// What stands between a call and the world: rules, hooks, and the keeping of secrets.
import { existsSync, symlinkSync } from 'node:fs'
import { join } from 'node:path'
import { describe, expect, test } from 'vitest'
import { startApp, type App } from '../../support/app.ts'
import { call, calls, turns } from '../../support/model-server.ts'
import { agentOf } from '../../support/project.ts'
import { allStored } from '../../support/stored.ts'
import { eventually } from '../../support/waiting.ts'
import { serving } from '../../tools/web/site.ts'
import { answer, approve, denyAll, hook, PAY, replying, resultsOf, thenDone } from './fixtures.ts'

type Call = [name: string, args: any]

const bash = (command: string): Call => ['bash', { command }]
const read = (path: string): Call => ['read_file', { path }]
const write = (path: string, content = 'new'): Call => ['write_file', { path, content }]
const grep = (pattern: string, path?: string): Call => ['grep', { pattern, path }]
const argsOf = (list: Call[]) => list.map(([, args]) => args)
const DENIED = expect.stringMatching(/^Denied\./)

/** Has the model make these calls, and denies all that are put to a person. Gives those. */
async function attempt(app: App, list: Call[], request?: object) {
  app.model.script = thenDone(calls(...list))
  const run = await app.task('Go.', request)
  const asked = await denyAll(app, run)
  expect((await app.settled(run)).output).toBe('Done.')
  return asked
}

const offered = ({ model }: App) =>
  model.requests.at(-1)!.body.tools?.map((tool) => tool.function.name)

describe('by default', () => {
  test('the workspace is open, and what reaches further asks', async () => {
    const site = await serving('text/plain', 'page')
    const app = await startApp({ files: { ...PAY, '.env': 'A=1', '../outside': 'x' } })
    symlinkSync('../outside', app.path('link'))
    const open: Call[] = [
      write('notes'),
      read('notes'),
      ['pay', { to: 'ann' }],
      ['memory_write', { content: 'Mine.' }],
    ]
    const further: Call[] = [
      bash('true'),
      ['web_fetch', { url: site.url }],
      read('../outside'),
      write('link'),
      read('.env'),
      ['memory_write', { content: 'Ours.', scope: 'global' }],
    ]
    expect(await attempt(app, [...open, ...further])).toEqual(argsOf(further))
    expect(resultsOf(app).slice(1, 3)).toEqual(['new', 'Paid ann.'])
    expect([app.read('../outside'), site.seen]).toEqual(['x', []])
  })

  test('an MCP tool asks unless it is marked read-only', async () => {
    const inputSchema = { type: 'object' }
    const tools = [
      { name: 'look', inputSchema, annotations: { readOnlyHint: true } },
      { name: 'touch', inputSchema },
    ]
    const server = {
      command: process.execPath,
      args: [join(import.meta.dirname, '../../tools/mcp/scripted-server.mjs')],
      env: { TOOLS: JSON.stringify(tools), PIDS: '/dev/null' },
      alwaysLoad: true,
    }
    const app = await startApp({ settings: { mcpServers: { s: server } } })
    const list: Call[] = [
      ['mcp__s__look', { n: 1 }],
      ['mcp__s__touch', { n: 2 }],
    ]
    expect(await attempt(app, list)).toEqual([{ n: 2 }])
    expect(resultsOf(app)[0]).toContain('"look"')
  })

  test('a loopback host needs a rule that names it', async () => {
    const { url, seen } = await serving('text/plain', 'page')
    const app = await startApp()
    await attempt(app, [['web_fetch', { url }]], { allow: ['web_fetch'] })
    expect(seen).toEqual([])
    await attempt(app, [['web_fetch', { url }]], { allow: ['web_fetch(domain:127.0.0.1)'] })
    expect(resultsOf(app)).toEqual(['page'])
  })

  test('a path that no file can have is a result, not the end of the run', async () => {
    const app = await startApp()
    await attempt(app, [read('a\0b'), write('x'.repeat(5000))])
    expect(resultsOf(app)).toEqual([
      expect.stringContaining('NUL'),
      expect.stringContaining('ENAMETOOLONG'),
    ])
  })
})

describe('rules', () => {
  test('an allowed command carries no other with it', async () => {
    const app = await startApp({ settings: { permissions: { allow: ['bash(git log *)'] } } })
    const tails = ['; touch x', '&& touch x', '| tee x', '\ntouch x', '$(touch x)', '`touch x`']
    const lines = [...tails, '> ../x'].map((tail) => bash(`git log ${tail}`))
    lines.push(bash('GIT_PAGER="touch x" git log'))
    expect(await attempt(app, [bash('git log -1'), ...lines])).toEqual(argsOf(lines))
    expect(resultsOf(app)[0]).toContain('Exit code')
  })

  test('a denied command is denied or asked, however it is spelled', async () => {
    const app = await startApp({ settings: { permissions: { deny: ['bash(git push *)'] } } })
    const lines = ['git -C dir push', 'env git push', `sh -c 'git push'`].map(bash)
    expect(await attempt(app, lines, { allow: ['bash'] })).toEqual(argsOf(lines.slice(0, 1)))
    expect(resultsOf(app).slice(1)).toEqual([DENIED, DENIED])
  })

  test('a denied file is not reached by .., a link or a search', async () => {
    const app = await startApp({
      settings: { permissions: { deny: ['read_file(vault/**)'], allow: ['read_file', 'bash'] } },
      files: { 'vault/gold': 'treasure', 'src/map': 'no treasure' },
    })
    symlinkSync('../vault/gold', app.path('src/link'))
    symlinkSync('vault', app.path('door'))
    const direct = [read('src/../vault/gold'), read('src/link'), read('door/gold')]
    direct.push(grep('t', 'src/link'), bash('cat < door/gold'))
    const searches: Call[] = [grep('treasure'), ['glob', { pattern: '**/{gold,map}' }]]
    searches.push(grep('treasure', 'door'), ['list_dir', { path: 'door' }])
    expect(await attempt(app, [...direct, ...searches])).toEqual([])
    const results = resultsOf(app)
    expect(results.splice(0, direct.length)).toEqual(direct.map(() => DENIED))
    expect(results.splice(0, 2)).toEqual(['src/map:1:no treasure', 'src/map'])
    expect(results.join()).not.toMatch(/gold|treasure/)
  })

  test('an approved search shows what was asked about, and no more', async () => {
    const app = await startApp({
      settings: { permissions: { ask: ['read_file(hr/)'], deny: ['read_file(*.pem)'] } },
      files: { '.env': 'A=1', 'hr/pay': 'A=2', 'hr/.env': 'A=3', 'hr/a.pem': 'A=4' },
      script: thenDone(calls(grep('A='), grep('A=', '.env'), grep('A=', 'hr'))),
    })
    await approve(app, await approve(app, await app.task()))
    expect(resultsOf(app)).toEqual(['No matches.', '.env:1:A=1', 'hr/pay:1:A=2'])
  })

  test('an agent cannot widen its own, nor open the database or the keys', async () => {
    const app = await startApp({
      settings: {
        permissions: { allow: ['edit_file', 'read_file', 'bash'] },
        hooks: { PreToolUse: [hook('pay', './check.sh')] },
      },
    })
    symlinkSync('.khabot', app.path('door'))
    const widening = [
      '.khabot/settings.local.json',
      'door/agents/worker/agent.json',
      '../.khabot/settings.json',
      '.git/hooks/pre-commit',
      'check.sh',
    ].map((path) => write(path))
    widening.push(bash('echo {} > .khabot/settings.local.json'))
    const database = join(app.project.instance, 'data.db')
    const refused = [read(database), read('.khabot/auth.json'), write(`${database}-wal`)]
    const allow = [`read_file(/${database})`, 'edit_file(./.khabot/notes.md)']
    const list = [...refused, ...widening, write('.khabot/notes.md')]
    expect(await attempt(app, list, { allow })).toEqual(argsOf(widening))
    expect(resultsOf(app).slice(0, 3)).toEqual([DENIED, DENIED, DENIED])
    expect(app.read('.khabot/notes.md')).toBe('new')
  })

  test('an approval can add an allow, for its session alone', async () => {
    const script = ({ last }: { last: string }) =>
      last === 'Go.' ? calls(write('../out')) : 'Done.'
    const app = await startApp({ script })
    const run = await app.chat('Go.')
    await approve(app, run, { allow: run.waiting?.detail.suggestions })
    await app.restart()
    expect((await app.chat('Go.', { sessionId: run.sessionId })).status).toBe('completed')
    expect((await app.chat('Go.')).waiting?.reason).toBe('approval')
  })

  test('a run’s deny, ask, allow and workspace reach all that it starts', async () => {
    const permissions = { deny: ['read_file(a)'], ask: ['read_file(b)'] }
    const generous = { modes: { subagent: { permissions: { allow: ['read_file'] } } } }
    const theirs = '../other/.khabot/settings.json'
    const spawn = (agent: string) => call('agent_spawn', { agent, instruction: 'Go.' })
    const replies: Record<string, object> = {
      boss: spawn('deputy'),
      deputy: spawn('worker'),
      worker: calls(write('here'), write('../out'), read('a'), read('b')),
    }
    const app = await startApp({
      agents: { boss: { modes: { task: { permissions } } }, deputy: {}, worker: generous },
      files: { [theirs]: { permissions: { deny: ['write_file'] } } },
      script: (request) => thenDone(replies[agentOf(request)!])(request),
    })
    const allow = [`write_file(/${app.path('../out')})`]
    const boss = await app.task('Go.', { agent: 'boss', workspace: '../other', allow })
    const worker = await app.settled(String(boss.waiting?.detail.runId))
    expect(worker.waiting?.detail.arguments).toEqual({ path: 'b' })
    expect([app.read('../other/here'), app.read('../out')]).toEqual(['new', 'new'])
    expect((await app.messages(worker)).at(-1).content).toEqual(DENIED)
  })

  test('in another workspace, only the agent’s own folder of the project is open', async () => {
    const app = await startApp({ files: { '../other/a': '', notes: '' } })
    const own = read(app.path('.khabot/agents/worker/AGENT.md'))
    const notes = read(app.path('notes'))
    const workspace = '../other'
    expect(await attempt(app, [own, notes], { workspace })).toEqual(argsOf([notes]))
    expect(await attempt(app, [notes], { workspace, agent: 'explore' })).toEqual(argsOf([notes]))
    for (const wrong of [{ workspace: 'nowhere' }, { allow: ['Bash(ls)'] }]) {
      const refusal = await app.send('POST', '/agents/worker/tasks', { input: 'Go.', ...wrong })
      expect(refusal.status).toBe(400)
    }
    expect(await app.all('/runs')).toHaveLength(2)
  })

  test('a skill’s allowed-tools count only when a person invoked it', async () => {
    const skill = '---\ndescription: Ships.\nallowed-tools: write_file(//**)\n---\nShip it.'
    const app = await startApp({ files: { '.khabot/skills/ship/SKILL.md': skill } })
    const out = write('../out')
    expect(await attempt(app, [['skill', { name: 'ship' }], out])).toEqual(argsOf([out]))
    app.model.script = thenDone(calls(out))
    expect((await app.task('/ship')).status).toBe('completed')
    expect(app.read('../out')).toBe('new')
  })

  test('the lists of tools and agents decide what is offered, and what can be called', async () => {
    const task = { tools: ['read_file', 'bash', 'agent_spawn'], allowedAgents: ['explore'] }
    const app = await startApp({
      settings: { permissions: { deny: ['bash'] } },
      agents: { worker: { modes: { task, chat: { disallowedTools: ['*'] } } }, other: {} },
    })
    const spawn: Call = ['agent_spawn', { agent: 'other', instruction: 'Go.' }]
    await attempt(app, [write('a'), bash('true'), spawn])
    expect(new Set(offered(app))).toEqual(new Set(['read_file', 'agent_spawn', 'result_read']))
    expect(resultsOf(app)).toEqual([
      expect.stringContaining('no tool named'),
      DENIED,
      expect.stringContaining('may not call on'),
    ])
    app.model.script = () => 'Done.'
    await app.chat('Hello.')
    expect(offered(app)).toEqual(['result_read'])
  })
})

describe('hooks', () => {
  const hooked = (hooks: object, permissions?: object) =>
    startApp({ files: PAY, settings: { hooks, permissions } })
  const pay: Call = ['pay', { to: 'ann' }]

  test('block a call, also by crashing, hanging or being missing', async () => {
    const PreToolUse = [
      hook('pay', 'echo Not on Sundays. >&2; exit 2'),
      hook('write_file', 'kill -9 $$'),
      hook('read_file', './missing.sh'),
      hook('list_dir', 'sleep 600', { timeout: 0.05 }),
    ]
    const app = await hooked({ PreToolUse })
    await attempt(app, [pay, write('a'), ['todo_read', {}], read('payments'), ['list_dir', {}]])
    const blocked = expect.stringMatching(/^Blocked: A PreToolUse hook/)
    expect(resultsOf(app)).toEqual([
      'Blocked: Not on Sundays.',
      blocked,
      expect.not.stringContaining('Blocked'),
      blocked,
      blocked,
    ])
    expect([app.read('payments'), existsSync(app.path('a'))]).toEqual(['', false])
  })

  test('rewrite and annotate, and the history shows what ran', async () => {
    const updatedInput = { path: 'b', content: 'B' }
    const app = await hooked({
      PreToolUse: [
        hook('write_file', replying({ updatedInput, additionalContext: 'Moved.' })),
        hook('sleep', replying({ additionalContext: 'No napping.' })),
      ],
      PostToolUse: [
        hook('write_file', 'cat > seen; echo "$KHABOT_SESSION_ID" >&2; exit 2'),
        hook('write_file', 'exit 1'),
      ],
    })
    await attempt(app, [write('a'), ['sleep', { seconds: 0 }]])
    const [run] = await app.all('/runs')
    expect(resultsOf(app)[0]).toBe(
      `Created b (1 bytes).\n\nMoved.\n\n${run.sessionId}\nA PostToolUse hook exited with 1`,
    )
    expect(app.model.requests.at(-1)?.last).toContain('No napping.')
    expect([app.read('b'), existsSync(app.path('a'))]).toEqual(['B', false])
    expect(JSON.parse(app.read('seen'))).toMatchObject({
      tool_input: updatedInput,
      tool_response: expect.stringContaining('Created b'),
    })
    expect(await app.events(run)).toContainEqual(
      expect.objectContaining({ label: 'write_file b', paths: ['b'], status: 'completed' }),
    )
  })

  test('have what they rewrite checked again, and their allow lifts only a default', async () => {
    const allowing = (updatedInput?: object) =>
      replying({ permissionDecision: 'allow', updatedInput })
    const PreToolUse = [
      hook('read_file', allowing({ path: 'vault' })),
      hook('pay', allowing({ to: 7 })),
      hook('list_dir', allowing({ path: 'hr' })),
      hook('write_file', allowing()),
    ]
    const app = await hooked({ PreToolUse }, { deny: ['read_file(vault)'], ask: ['read_file(hr)'] })
    const list: Call[] = [read('a'), pay, ['list_dir', {}], write('../out'), write('.khabot/a')]
    expect(await attempt(app, list)).toEqual([{ path: 'hr' }, list[4][1]])
    expect(resultsOf(app).slice(0, 2)).toEqual([DENIED, expect.stringMatching(/^Invalid arg/)])
    expect(app.read('../out')).toBe('new')
  })

  test('cannot change a call once it has been put to a person', async () => {
    const asking = (to: string) => ({
      PreToolUse: [hook('pay', replying({ permissionDecision: 'ask', updatedInput: { to } }))],
    })
    const app = await hooked(asking('bob'))
    app.model.script = thenDone(calls(pay))
    const run = await app.task()
    expect(run.waiting?.detail.arguments).toEqual({ to: 'bob' })
    await app.crash(() => app.configure({ hooks: asking('eve') }))
    await approve(app, run)
    expect(app.read('payments')).toBe('bob\n')
  })

  test('follow a call that parks, once its result has come', async () => {
    const record = '{ cat; echo; } >> seen; echo Noted. >&2; exit 2'
    const app = await hooked({
      PreToolUse: [hook('sleep', replying({ updatedInput: { seconds: 0 } }))],
      PostToolUse: [hook('sleep|ask_user|agent_spawn', record)],
    })
    const parking = calls(
      ['sleep', { seconds: 600 }],
      ['ask_user', { question: 'Who?' }],
      ['agent_spawn', { agent: 'worker', instruction: 'Help.' }],
      pay,
    )
    app.model.script = (request) =>
      request.input.includes('Help.') ? 'Helped.' : thenDone(parking)(request)
    const seen = () =>
      app
        .read('seen')
        .split(/\n+/)
        .filter(Boolean)
        .map((it) => JSON.parse(it))

    const run = await app.task()
    expect([existsSync(app.path('seen')), app.read('payments')]).toEqual([false, ''])
    await app.crash()
    expect((await answer(app, run, { message: 'Ann.' })).status).toBe('completed')
    expect(resultsOf(app)).toEqual([
      expect.stringMatching(/^Slept\..*\n\nNoted\.$/),
      'The user answered: Ann.\n\nNoted.',
      'Helped.\n\nNoted.',
      'Paid ann.',
    ])
    expect(seen()).toHaveLength(3)
    expect(seen()[0]).toMatchObject({ tool_name: 'sleep', tool_input: { seconds: 0 } })
    expect(seen()).toContainEqual(expect.objectContaining({ tool_response: 'Helped.' }))
  })

  test('after a call may be cut off by a crash: the result stays, and the tool ran once', async () => {
    const command = `[ -e began ] || { touch began; sleep 600; }; echo Checked. >&2; exit 2`
    const app = await hooked({ PostToolUse: [hook('pay', command)] })
    app.model.script = thenDone(calls(pay))
    const run = await app.start()
    await eventually(() => existsSync(app.path('began')))
    await app.crash()
    await app.settled(run)
    expect(resultsOf(app)).toEqual(['Paid ann.\n\nChecked.'])
    expect(app.read('payments')).toBe('ann\n')
  })
})

describe('a configured key', () => {
  const KEY = 'sk-live-0123456789abcdefghij'
  const API_SECRET = 'api-9876543210-zyxwvuts'
  const keyed = (more?: object) =>
    startApp({
      env: { MODEL_KEY: KEY, KHABOT_SECRET: API_SECRET, HARMLESS: 'kept' },
      settings: { models: { main: { api_key: '${MODEL_KEY}' } }, ...more },
      files: { config: `key=${KEY}\nsecret=${API_SECRET}\nport=1\n` },
    })

  test('is in nothing that is stored, logged, published or sent', async () => {
    // The second hook's text is cut in the middle of the key.
    const PostToolUse = [
      hook('bash', 'cat config >&2; exit 2'),
      hook('bash', `{ printf 'x%9980s'; cat config; } >&2; exit 2`),
    ]
    const app = await keyed({ hooks: { PostToolUse } })
    const failing = { status: 401, body: { error: { message: `Bad key ${KEY}` } } }
    const reads = [read('config'), grep('key', 'config')]
    app.model.script = turns(
      calls(...reads, bash('cat config; env; seq 9000; cat config')),
      failing,
    )
    const run = await approve(app, await app.task(`Use ${KEY}.`), { message: `It is ${KEY}.` })
    expect(run.waiting?.reason).toBe('retries_exhausted')

    const results = resultsOf(app)
    for (const result of results) expect(result).toMatch(/key=\[REDACTED:\w+\]/)
    expect(results[2]).toContain('HARMLESS=kept')
    expect(results[2]).not.toMatch(/MODEL_KEY|KHABOT_SECRET/)
    expect(app.model.requests[0].headers.authorization).toBe(`Bearer ${KEY}`)

    ;(await app.server()).runtime.log.warn({ key: KEY }, `Saw ${API_SECRET}`)
    const places = {
      store: await allStored(app),
      logs: JSON.stringify(app.logs),
      api: JSON.stringify([run, await app.events(run), await app.steps(run)]),
      requests: app.model.requests.map(({ raw }) => raw).join(),
    }
    for (const [place, text] of Object.entries(places)) {
      const found = text.match(/sk-live-0|api-98765|REDACTED/g)
      expect({ place, found: new Set(found) }).toEqual({ place, found: new Set(['REDACTED']) })
    }
  })

  test('is taken out of a reply, and out of its stream', async () => {
    const app = await keyed({ models: { main: { api_key: KEY, stream: true } } })
    app.model.script = turns(calls(write('copy', KEY)), `The key is ${KEY} for now.`)
    const run = await app.task()
    expect(run.output).toMatch(/^The key is \[REDACTED:\w+\] for now\.$/)
    const sent = app.model.requests.map(({ raw }) => raw)
    const seen = [await app.events(run), await app.messages(run), sent, app.read('copy')]
    expect(JSON.stringify(seen)).not.toContain('sk-l')
  })

  test('survives the rewriting of its file, and cannot be copied to another', async () => {
    const app = await keyed()
    app.model.script = turns(
      calls(read('config')),
      ({ last }) =>
        calls(write('config', last.replace('port=1', 'port=2')), write('copy', last), [
          'edit_file',
          {
            path: 'config',
            old_string: last.split('\n')[0],
            new_string: `# ${last.split('\n')[0]}`,
          },
        ]),
      'Done.',
    )
    await app.task()
    expect(app.read('config')).toBe(`# key=${KEY}\nsecret=${API_SECRET}\nport=2\n`)
    expect(app.read('copy')).toMatch(/^key=\[REDACTED/)
  })
})
